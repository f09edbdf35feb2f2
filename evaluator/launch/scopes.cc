#include "evaluator/launch/scopes.h"

#include <numeric>

#include "evaluator/problem/cases.h"
#include "evaluator/problem/type_names.h"

namespace kernseal {
namespace {

wire::Scope NumbersOf(const Problem& problem, const Case& shape) {
  wire::Scope scope;
  scope.set_case_name(Describe(problem, shape));
  scope.mutable_integers()->insert(shape.dimensions.begin(), shape.dimensions.end());
  scope.mutable_reals()->insert(shape.scalars.begin(), shape.scalars.end());
  for (const Dimension& dimension : problem.dimensions) scope.add_numbers(dimension.name);
  for (const auto& [name, value] : problem.scalars) scope.add_numbers(name);
  return scope;
}

void Add(wire::Scope& scope, const std::string& name, DataType type,
         const std::vector<int64_t>& shape, bool writable) {
  wire::Scope::Tensor& tensor = *scope.add_tensors();
  tensor.set_name(name);
  tensor.set_type(NameOf(type));
  tensor.mutable_shape()->Assign(shape.begin(), shape.end());
  tensor.set_bytes(
      std::reduce(shape.begin(), shape.end(), int64_t{SizeOf(type)}, std::multiplies()));
  tensor.set_writable(writable);
}

}  // namespace

wire::Scope SubmissionScope(const Problem& problem, const Case& shape) {
  wire::Scope scope = NumbersOf(problem, shape);
  for (size_t i = 0; i < problem.tensors.size(); ++i) {
    const Tensor& tensor = problem.tensors[i];
    Add(scope, tensor.name, tensor.type, shape.extents[i].shape, tensor.is_output());
    scope.mutable_tensors()->rbegin()->set_weight(tensor.weight);
    scope.mutable_tensors()->rbegin()->set_in_place(tensor.role == Role::kInOut);
  }
  if (const auto& call = problem.module) {
    scope.mutable_module()->set_init(call->init);
    scope.mutable_module()->set_forward(call->forward);
    scope.mutable_module()->mutable_state()->Assign(call->state.begin(), call->state.end());
  }
  return scope;
}

wire::Scope PackScope(const Problem& problem, const Case& shape, PackKernel kernel) {
  wire::Scope scope = NumbersOf(problem, shape);
  for (size_t i = 0; i < problem.tensors.size(); ++i) {
    const Tensor& tensor = problem.tensors[i];
    if (tensor.is_input())
      Add(scope, tensor.name, tensor.type, shape.extents[i].shape,
          kernel == PackKernel::kGenerator);
  }
  if (kernel == PackKernel::kGenerator) return scope;
  for (const size_t i : Outputs(problem)) {
    const std::string& name = problem.tensors[i].name;
    const Extent& extent = shape.extents[i];
    if (kernel == PackKernel::kProjection) {
      Add(scope, "signs", DataType::kF32, {extent.columns}, false);
      Add(scope, "projection_expected", DataType::kF64, {extent.rows()}, true);
      Add(scope, "projection_scale", DataType::kF32, {extent.rows()}, true);
      continue;
    }
    const bool sampled = kernel == PackKernel::kSampledReference;
    const std::vector<int64_t> sides =
        sampled ? std::vector{problem.sampled_rows, extent.columns} : extent.shape;
    if (!FileOf(problem, "reference").empty()) {
      Add(scope, name + "_expected", DataType::kF64, sides, kernel != PackKernel::kChecker);
      Add(scope, name + "_scale", DataType::kF32, sides, kernel != PackKernel::kChecker);
    }
    if (kernel == PackKernel::kChecker)
      Add(scope, name + "_actual", problem.tensors[i].type, extent.shape, false);
    if (problem.sampled_rows > 0) {
      const int64_t samples = sampled ? problem.sampled_rows : extent.rows();
      (*scope.mutable_integers())["samples"] = samples;
      Add(scope, "rows_to_check", DataType::kI32, {samples}, false);
    }
  }
  if (kernel == PackKernel::kChecker) Add(scope, "errors", DataType::kF32, {shape.items}, true);
  return scope;
}

bool IsSampled(const Problem& problem, const Case& shape) {
  return shape.scored && problem.sampled_rows > 0 &&
         shape.extents[Outputs(problem)[0]].rows() > problem.sampled_rows;
}

}  // namespace kernseal
