// Runs a pack's generator, reference and checker in the PyTorch oracle, on the judge's own tensors.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "evaluator/device/judge_kernels.h"
#include "evaluator/device/pytorch.h"

namespace kernseal {

// Serves one case, and has Python unmap that case's tensors when it is destroyed. The backend, the
// kernels, and the lists and buffers that it binds must outlive it.
//
// An exception in the pack's Python is INVALID_ARGUMENT, and a crash or a hang is ABORTED. Not
// thread-safe.
class PackScripts {
 public:
  PackScripts(Backend& backend, const JudgeKernels& kernels,
              std::shared_ptr<RunnerConnection> oracle)
      : backend_(backend), kernels_(kernels), oracle_(std::move(oracle)) {}
  PackScripts(const PackScripts&) = delete;
  ~PackScripts() { ReleaseTensors(*oracle_); }

  // `list` is one script. There is an address for each tensor of its scope, within one of the
  // buffers.
  absl::Status Bind(const wire::LaunchList& list, std::span<const Address> addresses,
                    std::span<const Buffer* const> buffers);

  // Waits for the judge's queue, and then for the script. `list` must be the very object that was
  // bound.
  absl::Status Run(const wire::LaunchList& list, const wire::Run& details);

  // The time that scripts have taken since the last call.
  absl::Duration TakeTime() { return std::exchange(time_, {}); }

 private:
  // An input's own memory can be mapped only for reading, so a generator rewrites a copy.
  struct WritableCopy {
    Address original = 0;
    uint64_t bytes = 0;
    std::unique_ptr<Buffer> buffer;
  };

  absl::Status Ask(const wire::RunnerRequest& request, const std::vector<int>& descriptors = {});

  Backend& backend_;
  const JudgeKernels& kernels_;
  const std::shared_ptr<RunnerConnection> oracle_;

  // By the script that writes them.
  std::map<const wire::LaunchList*, std::vector<WritableCopy>> copies_;
  absl::Duration time_;
};

}  // namespace kernseal
