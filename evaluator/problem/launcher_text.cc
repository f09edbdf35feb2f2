#include "evaluator/problem/launcher_text.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "evaluator/problem/type_names.h"

namespace kernseal {
namespace {

constexpr char kSkeleton[] = R"(#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <cstdint>

__global__ void my_kernel({input}, {output}) {
  // To do: compute the outputs.
}

void solution(
    {parameters}) {
  // To do: choose the grid, and pass what the kernel needs.
  my_kernel<<<1, 256>>>({input_name}, {output_name});
}
)";

std::string PointerTo(const Tensor& tensor, const std::string& name) {
  const char* qualifier = tensor.is_output() ? "" : "const ";
  return absl::StrCat(qualifier, CudaNameOf(tensor.type), "* ", name);
}

std::vector<std::string> Parameters(const Problem& problem, bool weights_only) {
  std::vector<std::string> parameters;
  for (const Tensor& tensor : problem.tensors) {
    if (tensor.weight || !weights_only) parameters.push_back(PointerTo(tensor, tensor.name));
  }
  for (const Dimension& dimension : problem.dimensions) {
    parameters.push_back("int " + dimension.name);
  }
  for (const auto& [name, value] : problem.scalars) {
    parameters.push_back("float " + name);
  }
  return parameters;
}

std::string Declaration(const std::string& function, const std::vector<std::string>& parameters) {
  return absl::StrCat("void ", function, "(", absl::StrJoin(parameters, ", "), ");\n");
}

}  // namespace

std::string LauncherDeclarations(const Problem& problem) {
  std::string declarations = Declaration("solution", Parameters(problem, /*weights_only=*/false));
  if (std::ranges::any_of(problem.tensors, &Tensor::weight)) {
    declarations += Declaration("prepare", Parameters(problem, /*weights_only=*/true));
  }
  return declarations;
}

std::string LauncherSkeleton(const Problem& problem) {
  // A whole network has more tensors than one kernel can take.
  const Tensor& input = *std::ranges::find_if(problem.tensors, &Tensor::is_input);
  const Tensor& output = *std::ranges::find_if(problem.tensors, &Tensor::is_output);
  const std::vector<std::string> parameters = Parameters(problem, /*weights_only=*/false);

  return absl::StrReplaceAll(kSkeleton, {{"{input}", PointerTo(input, "input")},
                                         {"{output}", PointerTo(output, "output")},
                                         {"{input_name}", input.name},
                                         {"{output_name}", output.name},
                                         {"{parameters}", absl::StrJoin(parameters, ",\n    ")}});
}

}  // namespace kernseal
