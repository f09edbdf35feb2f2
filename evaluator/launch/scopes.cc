#include "evaluator/launch/scopes.h"

#include <functional>
#include <numeric>

#include "evaluator/problem/cases.h"
#include "evaluator/problem/catalogue.h"
#include "evaluator/problem/pieces.h"
#include "evaluator/problem/type_names.h"

namespace kernseal {
namespace {

// A scope that has no tensors yet.
wire::Scope NumbersOf(const Problem& problem, const Case& shape) {
  wire::Scope scope;
  scope.set_case_name(Describe(problem, shape));
  scope.mutable_integers()->insert(shape.dimensions.begin(), shape.dimensions.end());
  scope.mutable_reals()->insert(shape.scalars.begin(), shape.scalars.end());

  for (const Dimension& dimension : problem.dimensions) scope.add_numbers(dimension.name);
  for (const std::string& name : problem.scalar_order) scope.add_numbers(name);
  if (problem.scalar_order.empty()) {
    for (const auto& [name, value] : problem.scalars) scope.add_numbers(name);
  }
  return scope;
}

wire::Scope::Tensor& AddTensor(wire::Scope& scope, const std::string& name, DataType type,
                               const std::vector<int64_t>& sides, bool writable) {
  const int64_t element_bytes = SizeOf(type);
  const int64_t bytes = std::reduce(sides.begin(), sides.end(), element_bytes, std::multiplies());

  wire::Scope::Tensor& tensor = *scope.add_tensors();
  tensor.set_name(name);
  tensor.set_type(NameOf(type));
  tensor.mutable_shape()->Assign(sides.begin(), sides.end());
  tensor.set_bytes(bytes);
  tensor.set_writable(writable);
  return tensor;
}

void AddInputs(wire::Scope& scope, const Problem& problem, const Case& shape, bool writable) {
  for (size_t i = 0; i < problem.tensors.size(); ++i) {
    const Tensor& tensor = problem.tensors[i];
    if (!tensor.is_input()) continue;
    AddTensor(scope, tensor.name, tensor.type, shape.extents[i].shape, writable)
        .set_batch(tensor.batch);
  }
}

// What the projection has for one output.
void AddProjectionTensors(wire::Scope& scope, const Extent& extent) {
  AddTensor(scope, "signs", DataType::kF32, {extent.columns}, /*writable=*/false);
  AddTensor(scope, "projection_expected", DataType::kF64, {extent.rows()}, /*writable=*/true);
  AddTensor(scope, "projection_scale", DataType::kF32, {extent.rows()}, /*writable=*/true);
}

// The shape of what a reference writes for one output.
std::vector<int64_t> ExpectedSides(const Problem& problem, const Case& shape, size_t output,
                                   PackKernel kernel) {
  const Extent& extent = shape.extents[output];
  if (kernel == PackKernel::kSampledReference) return {problem.sampled_rows, extent.columns};
  if (WritesPieces(problem, shape)) return {PieceToCheck(problem, shape, output, 0).elements};
  return extent.shape;
}

// What a reference, the checker or a variant has for one output.
void AddOutputTensors(wire::Scope& scope, const Problem& problem, const Case& shape, size_t index,
                      PackKernel kernel) {
  const Tensor& output = problem.tensors[index];
  const Extent& extent = shape.extents[index];
  const bool is_checker = kernel == PackKernel::kChecker;
  const bool is_sampled = kernel == PackKernel::kSampledReference;
  const bool is_variant = kernel == PackKernel::kVariant;

  const bool has_reference = !FileOf(problem, "reference").empty();
  if (has_reference && !is_variant) {
    const std::vector<int64_t> sides = ExpectedSides(problem, shape, index, kernel);
    AddTensor(scope, output.name + "_expected", DataType::kF64, sides, /*writable=*/!is_checker);
    AddTensor(scope, output.name + "_scale", DataType::kF32, sides, /*writable=*/!is_checker);
  }

  if (is_checker || is_variant || problem.rule.choices) {
    AddTensor(scope, output.name + "_actual", output.type, extent.shape, /*writable=*/is_variant)
        .set_batch(output.batch);
  }

  if (problem.sampled_rows > 0 && !is_variant) {
    const int64_t samples = is_sampled ? problem.sampled_rows : extent.rows();
    (*scope.mutable_integers())["samples"] = samples;
    AddTensor(scope, "rows_to_check", DataType::kI32, {samples}, /*writable=*/false);
  }
}

}  // namespace

wire::Scope SubmissionScope(const Problem& problem, const Case& shape) {
  wire::Scope scope = NumbersOf(problem, shape);

  for (size_t i = 0; i < problem.tensors.size(); ++i) {
    const Tensor& tensor = problem.tensors[i];
    wire::Scope::Tensor& added =
        AddTensor(scope, tensor.name, tensor.type, shape.extents[i].shape, tensor.is_output());
    added.set_weight(tensor.weight);
    added.set_batch(tensor.batch);
    added.set_in_place(tensor.role == Role::kInOut);

    const Extent& extent = shape.extents[i];
    added.mutable_view_sizes()->Assign(extent.view_sizes.begin(), extent.view_sizes.end());
    added.mutable_view_strides()->Assign(extent.view_strides.begin(), extent.view_strides.end());
  }

  if (problem.module) {
    const ModuleCall& call = *problem.module;
    wire::Scope::Module& module = *scope.mutable_module();
    module.set_init(call.init);
    module.set_forward(call.forward);
    module.set_default_type(call.default_type);
    module.mutable_state()->Assign(call.state.begin(), call.state.end());
  }
  if (problem.function) {
    scope.mutable_function()->set_name(problem.function->name);
    scope.mutable_function()->set_arguments(problem.function->arguments);
  }

  *scope.mutable_libraries() = LibrariesOf(problem);
  scope.set_precision(kPrecisionNames[static_cast<size_t>(problem.precision)]);
  return scope;
}

wire::Scope PackScope(const Problem& problem, const Case& shape, PackKernel kernel) {
  wire::Scope scope = NumbersOf(problem, shape);

  const bool is_generator = kernel == PackKernel::kGenerator;
  AddInputs(scope, problem, shape, /*writable=*/is_generator);
  if (is_generator) return scope;

  for (const size_t i : Outputs(problem)) {
    if (kernel == PackKernel::kProjection) {
      AddProjectionTensors(scope, shape.extents[i]);
    } else {
      AddOutputTensors(scope, problem, shape, i, kernel);
    }
  }

  if (kernel == PackKernel::kChecker) {
    AddTensor(scope, "errors", DataType::kF32, {shape.items}, /*writable=*/true);
  }
  return scope;
}

bool WritesPieces(const Problem& problem, const Case& shape) {
  return shape.pieces > 1 && problem.pack.contains("reference.py");
}

bool IsSampled(const Problem& problem, const Case& shape) {
  const bool may_sample = shape.scored && problem.sampled_rows > 0;
  if (!may_sample) return false;

  const size_t output = Outputs(problem)[0];
  return shape.extents[output].rows() > problem.sampled_rows;
}

}  // namespace kernseal
