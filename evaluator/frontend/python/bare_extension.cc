#include "evaluator/frontend/python/bare_extension.h"

#include "absl/strings/escaping.h"
#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"
#include "base/file.h"
#include "evaluator/problem/compiler_options.h"
#include "evaluator/problem/submission.h"

namespace kernseal {
namespace {

constexpr char kCaller[] = R"(import os
import shlex
from torch.utils.cpp_extension import load
from kernseal_evaluator.frontend.python.extension.module import solution_of

flags = shlex.join(map(os.fsdecode, [$4]))
extension = load("extension", [$0], extra_cuda_cflags=flags, extra_include_paths=["."])
solution = solution_of(extension, inputs=[$1], tensor_count=$2, scalar_count=$3)
)";

constexpr const char* kUnitExtensions[] = {".cu", ".cpp", ".cc", ".cxx"};

std::string PythonBytes(const std::string& text) { return "b'" + absl::CEscape(text) + "'"; }

}  // namespace

bool LacksItsCaller(const BuildRequest& request) {
  std::vector<std::string> texts;
  for (const wire::Source& file : request.files) {
    if (file.name().ends_with(".py")) return false;
    texts.push_back(file.text());
  }
  return IsBareExtension(texts);
}

BuildRequest WithCaller(BuildRequest request) {
  std::vector<std::string> units;
  for (const wire::Source& file : request.files) {
    const bool is_unit = std::ranges::count(kUnitExtensions, fs::path(file.name()).extension()) > 0;
    if (is_unit) units.push_back(PythonBytes(file.name()));
  }

  std::vector<std::string> flags;
  for (const std::string& flag : CompilerFlags(request.options)) flags.push_back(PythonBytes(flag));

  const wire::Scope scope = request.scopes.empty() ? wire::Scope() : request.scopes[0];
  std::vector<int> inputs;
  for (int i = 0; i < scope.tensors_size(); ++i) {
    if (!scope.tensors(i).writable()) inputs.push_back(i);
  }

  const std::string text =
      absl::Substitute(kCaller, absl::StrJoin(units, ", "), absl::StrJoin(inputs, ", "),
                       scope.tensors_size(), scope.reals_size(), absl::StrJoin(flags, ", "));
  request.files.push_back(MakeSource("kernseal_caller.py", text));
  return request;
}

}  // namespace kernseal
