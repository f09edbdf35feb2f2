#include "evaluator/device/judge_kernels.h"

#include <algorithm>

#include "base/limits.h"

namespace kernseal {

absl::StatusOr<ModulePointer> CompileOwnKernels(FrontEnd& front_end,
                                                const Installation& installation,
                                                const std::string& file,
                                                std::vector<std::string> kernels) {
  BuildRequest request{.kernels = std::move(kernels)};
  const auto add = [&](const std::string& name, const fs::path& path) -> absl::Status {
    ASSIGN_OR_RETURN(const std::string text, ReadFile(path, limits::kSmallFileBytes));
    request.files.push_back(MakeSource(name, text));
    return absl::OkStatus();
  };
  for (const std::string& name :
       std::vector<std::string>{file, "arguments.h", "compare.cuh", "draw.cuh", "numbers.cuh"}) {
    RETURN_IF_ERROR(add("evaluator/device/kernels/" + name, installation.Data("judge") / name));
  }
  RETURN_IF_ERROR(add("evaluator/problem/data_type.h", installation.Data("data_type.h")));
  ASSIGN_OR_RETURN(const Build build, CompileTrusted(front_end, std::move(request)));
  return build.module;
}

std::string CompareKernel(Measure measure) {
  return absl::StrCat("Compare<kernseal::Measure{", static_cast<int>(measure), "}>");
}

absl::StatusOr<ModulePointer> CompileJudgeKernels(FrontEnd& front_end,
                                                  const Installation& installation) {
  std::vector<std::string> kernels = {"Draw",        "Sample", "FinishRows", "Copy", "CheckSlack",
                                      "Fingerprint", "Spoil",  "Weigh",      "Adopt"};
  for (int measure = 0; measure <= static_cast<int>(Measure::kProjection); ++measure) {
    kernels.push_back(CompareKernel(static_cast<Measure>(measure)));
  }
  for (std::string& kernel : kernels) kernel.insert(0, "kernseal::");
  return CompileOwnKernels(front_end, installation, "judge.cu", std::move(kernels));
}

absl::StatusOr<JudgeKernels> JudgeKernels::Load(Backend& backend, ModulePointer module) {
  JudgeKernels kernels;
  ASSIGN_OR_RETURN(kernels.library_, backend.Load(*module));
  kernels.module_ = std::move(module);
  const wire::Target& target = backend.info().target;
  kernels.max_blocks_ = target.emulated() ? 2 : 32 * static_cast<uint64_t>(target.sm_count());
  return kernels;
}

absl::Status JudgeKernels::Run(const std::string& kernel, uint64_t threads,
                               const std::string& arguments) const {
  const auto found =
      std::ranges::find(module_->kernels(), "kernseal::" + kernel, &wire::Kernel::expression);
  if (found == module_->kernels().end() || found->parameters(0).bytes() != arguments.size()) {
    return Internal("the judge's kernel ", kernel, " does not match this program");
  }
  wire::Launch launch;
  launch.set_kernel(found - module_->kernels().begin());
  for (wire::Dim3* size : {launch.mutable_grid(), launch.mutable_block()}) {
    size->set_y(1);
    size->set_z(1);
  }
  launch.mutable_grid()->set_x(
      std::clamp<uint64_t>((threads + kBlockThreads - 1) / kBlockThreads, 1, max_blocks_));
  launch.mutable_block()->set_x(kBlockThreads);
  launch.add_arguments()->set_value(arguments);
  return library_->Launch(launch, {});
}

absl::Status JudgeKernels::Copy(Address to, Address from, uint64_t bytes) const {
  const uint64_t vectors = (bytes + 15) / 16;
  return Run("Copy", vectors, CopyArguments{to, from, vectors * 16});
}

}  // namespace kernseal
