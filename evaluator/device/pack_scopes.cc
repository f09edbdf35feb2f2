#include "evaluator/device/pack_scopes.h"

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

void Add(wire::Scope& scope, const std::string& name, int64_t bytes, bool writable) {
  wire::Scope::Tensor& tensor = *scope.add_tensors();
  tensor.set_name(name);
  tensor.set_bytes(bytes);
  tensor.set_writable(writable);
}

}  // namespace

wire::Scope SubmissionScope(const Problem& problem, const Case& shape) {
  wire::Scope scope = NumbersOf(problem, shape);
  for (size_t i = 0; i < problem.tensors.size(); ++i) {
    Add(scope, problem.tensors[i].name, shape.extents[i].bytes, problem.tensors[i].is_output());
    wire::Scope::Tensor& tensor = *scope.mutable_tensors()->rbegin();
    tensor.set_weight(problem.tensors[i].weight);
    tensor.set_type(NameOf(problem.tensors[i].type));
    tensor.mutable_shape()->Assign(shape.extents[i].shape.begin(), shape.extents[i].shape.end());
  }
  return scope;
}

wire::Scope PackScope(const Problem& problem, const Case& shape, PackKernel kernel) {
  wire::Scope scope = NumbersOf(problem, shape);
  for (size_t i = 0; i < problem.tensors.size(); ++i) {
    if (problem.tensors[i].is_input())
      Add(scope, problem.tensors[i].name, shape.extents[i].bytes, kernel == PackKernel::kGenerator);
  }
  if (kernel == PackKernel::kGenerator) return scope;
  for (const size_t i : Outputs(problem)) {
    const std::string& name = problem.tensors[i].name;
    const Extent& extent = shape.extents[i];
    if (kernel == PackKernel::kProjection) {
      Add(scope, "signs", 4 * extent.columns, false);
      Add(scope, "projection_expected", 8 * extent.rows(), true);
      Add(scope, "projection_scale", 4 * extent.rows(), true);
      continue;
    }
    const bool sampled = kernel == PackKernel::kSampledReference;
    const int64_t elements = sampled ? problem.sampled_rows * extent.columns : extent.elements;
    if (problem.pack.contains("reference.cu")) {
      Add(scope, name + "_expected", 8 * elements, kernel != PackKernel::kChecker);
      Add(scope, name + "_scale", 4 * elements, kernel != PackKernel::kChecker);
    }
    if (kernel == PackKernel::kChecker) Add(scope, name + "_actual", extent.bytes, false);
    if (problem.sampled_rows > 0) {
      (*scope.mutable_integers())["samples"] = elements / extent.columns;
      Add(scope, "rows_to_check", 4 * (elements / extent.columns), false);
    }
  }
  if (kernel == PackKernel::kChecker) Add(scope, "errors", 4 * shape.items, true);
  return scope;
}

bool IsSampled(const Problem& problem, const Case& shape) {
  return shape.scored && problem.sampled_rows > 0 && shape.extents[Outputs(problem)[0]].rows() > problem.sampled_rows;
}

}  // namespace kernseal
