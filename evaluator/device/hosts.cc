#include "evaluator/device/hosts.h"

#include "absl/strings/match.h"

namespace kernseal {

absl::Status CheckHasLinuxDriver(const fs::path& root) {
  const bool goes_through_windows = Exists(root / "dev/dxg");
  if (!goes_through_windows || Exists(root / fs::path(kControlNode).relative_path())) {
    return absl::OkStatus();
  }

  return Unmet(
      "under WSL2 it is Windows that schedules the GPU, so turns cannot be sealed or timed. Check "
      "here with --device cpu, compile with --compile-only --arch, and time on native Linux or "
      "with --server");
}

absl::Status CheckIsWholeGpu(const std::string& name) {
  if (!absl::StrContains(name, " MIG ")) return absl::OkStatus();

  return Unmet(name,
               " is a MIG instance, whose clocks and power depend on its neighbours. Choose a "
               "whole GPU with --gpu, switch MIG off with 'nvidia-smi -mig 0', or check with "
               "--device cpu");
}

}  // namespace kernseal
