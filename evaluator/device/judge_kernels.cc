#include "evaluator/device/judge_kernels.h"

#include <algorithm>
#include <utility>

#include "base/limits.h"

namespace kernseal {
namespace {

constexpr char kNamespace[] = "kernseal::";

// A kernel loops over its work, so more blocks than these would gain nothing.
constexpr uint64_t kMaxBlocksForEachSm = 32;
constexpr uint64_t kMaxEmulatedBlocks = 2;

absl::Status AddFile(BuildRequest& request, const std::string& name, const fs::path& path) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path, limits::kSmallFileBytes));
  request.files.push_back(MakeSource(name, text));
  return absl::OkStatus();
}

wire::Dim3 OneDimensional(uint32_t x) {
  wire::Dim3 size;
  size.set_x(x);
  size.set_y(1);
  size.set_z(1);
  return size;
}

}  // namespace

absl::StatusOr<ModulePointer> CompileOwnKernels(FrontEnd& front_end,
                                                const Installation& installation,
                                                const std::string& file,
                                                std::vector<std::string> kernels) {
  BuildRequest request{.kernels = std::move(kernels)};

  // The file itself comes first. Each has the name by which the others include it.
  const std::string names[] = {file, "arguments.h", "compare.cuh", "draw.cuh", "numbers.cuh"};
  const fs::path folder = installation.Data("judge");
  for (const std::string& name : names) {
    RETURN_IF_ERROR(AddFile(request, "evaluator/device/kernels/" + name, folder / name));
  }

  for (const std::string name : {"change.h", "data_type.h"}) {
    RETURN_IF_ERROR(AddFile(request, "evaluator/problem/" + name, installation.Data(name)));
  }

  ASSIGN_OR_RETURN(const Build build, CompileTrusted(front_end, std::move(request)));
  return build.module;
}

std::string CompareKernel(Measure measure) {
  return absl::StrCat("Compare<kernseal::Measure{", static_cast<int>(measure), "}>");
}

absl::StatusOr<ModulePointer> CompileJudgeKernels(FrontEnd& front_end,
                                                  const Installation& installation) {
  std::vector<std::string> kernels = {"Draw",        "Sample", "FinishRows", "Copy",  "CheckSlack",
                                      "Fingerprint", "Spoil",  "Weigh",      "Adopt", "Alter"};

  constexpr int kLastMeasure = static_cast<int>(Measure::kProjection);
  for (int measure = 0; measure <= kLastMeasure; ++measure) {
    kernels.push_back(CompareKernel(static_cast<Measure>(measure)));
  }

  for (std::string& kernel : kernels) kernel.insert(0, kNamespace);
  return CompileOwnKernels(front_end, installation, "judge.cu", std::move(kernels));
}

absl::StatusOr<JudgeKernels> JudgeKernels::Load(Backend& backend, ModulePointer module) {
  JudgeKernels kernels;
  ASSIGN_OR_RETURN(kernels.library_, backend.Load(*module));
  kernels.module_ = std::move(module);

  const wire::Target& target = backend.info().target;
  const auto sm_count = static_cast<uint64_t>(target.sm_count());
  kernels.max_blocks_ = target.emulated() ? kMaxEmulatedBlocks : kMaxBlocksForEachSm * sm_count;
  return kernels;
}

absl::Status JudgeKernels::Run(const std::string& kernel, uint64_t threads,
                               const std::string& arguments) const {
  // The kernels are compiled from installed files, which could be of another version.
  const auto& all = module_->kernels();
  const auto found = std::ranges::find(all, kNamespace + kernel, &wire::Kernel::expression);
  const bool matches = found != all.end() && found->parameters(0).bytes() == arguments.size();
  if (!matches) return Internal("the judge's kernel ", kernel, " does not match this program");

  const uint64_t blocks_wanted = (threads + kBlockThreads - 1) / kBlockThreads;
  const uint64_t blocks = std::clamp<uint64_t>(blocks_wanted, 1, max_blocks_);

  wire::Launch launch;
  launch.set_kernel(found - all.begin());
  *launch.mutable_grid() = OneDimensional(static_cast<uint32_t>(blocks));
  *launch.mutable_block() = OneDimensional(kBlockThreads);
  launch.add_arguments()->set_value(arguments);
  return library_->Launch(launch, {});
}

absl::Status JudgeKernels::Copy(Address to, Address from, uint64_t bytes) const {
  const uint64_t vectors = (bytes + kVectorBytes - 1) / kVectorBytes;
  return Run("Copy", vectors, CopyArguments{to, from, vectors * kVectorBytes});
}

}  // namespace kernseal
