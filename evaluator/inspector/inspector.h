// Runs a launch list under Nsight Compute or compute-sanitizer. Nothing here bears on a score.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "evaluator/device/device.h"
#include "evaluator/device/runner_recipe.h"
#include "evaluator/inspector/source_lines.h"

namespace kernseal {

// One side's code on one case. The tensors and the sources must outlive it.
struct Specimen {
  // It lacks only its `start`.
  wire::SoloRun run;
  // One for each of the case's tensors.
  std::vector<int> descriptors;
  const SourceLines* sources = nullptr;

  absl::Time deadline;
  std::function<bool()> cancelled;
};

struct ProfilerResult {
  // For the kernels of the timed steps, in the order of their first launches.
  std::vector<v1::KernelProfile> profiles;
  // The .ncu-rep file.
  std::string report;
};

// Starts each tool in the sandbox, with a solo runner under it. A tool is looked for at each use,
// so it can be installed later. The caller must hold the device. An error says, for the submitter,
// why there is no result. Thread-safe.
class Inspector {
 public:
  // `recipe` is that of the GPU's runners.
  Inspector(sandbox::Sandbox sandbox, RunnerRecipe recipe, Toolkit toolkit)
      : sandbox_(std::move(sandbox)), recipe_(std::move(recipe)), toolkit_(std::move(toolkit)) {}

  absl::StatusOr<ProfilerResult> Profile(const Specimen& specimen) const;

  // `check` is one of compute-sanitizer's tools, such as "memcheck".
  absl::StatusOr<std::vector<v1::SanitizerFinding>> Sanitize(const Specimen& specimen,
                                                             const std::string& check) const;

 private:
  sandbox::Sandbox sandbox_;
  RunnerRecipe recipe_;
  Toolkit toolkit_;
};

}  // namespace kernseal
