// The kernels in kernels/: compiling them for the device at hand, and launching them by name.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/installation.h"
#include "evaluator/device/backend.h"
#include "evaluator/frontend/front_end.h"

namespace kernseal {

absl::StatusOr<ModulePointer> CompileOwnKernels(FrontEnd& front_end,
                                                const Installation& installation,
                                                const std::string& file,
                                                std::vector<std::string> kernels);

// Compiles judge.cu.
absl::StatusOr<ModulePointer> CompileJudgeKernels(FrontEnd& front_end,
                                                  const Installation& installation);

// A loaded module whose kernels each take one struct and loop over their work.
class JudgeKernels {
 public:
  static absl::StatusOr<JudgeKernels> Load(Backend& backend, ModulePointer module);

  // Queues enough blocks for `threads`, or as many as fill the device a few times.
  template <typename Arguments>
  absl::Status Run(const std::string& kernel, uint64_t threads, const Arguments& arguments) const {
    return Run(kernel, threads,
               std::string(reinterpret_cast<const char*>(&arguments), sizeof arguments));
  }
  absl::Status Run(const std::string& kernel, uint64_t threads, const std::string& arguments) const;

  // Both addresses start tensors, whose memory runs on to a multiple of 256 bytes.
  absl::Status Copy(Address to, Address from, uint64_t bytes) const;

 private:
  ModulePointer module_;
  std::unique_ptr<Library> library_;
  uint64_t max_blocks_ = 1;
};

// The name of the kernel that compares by this measure.
std::string CompareKernel(Measure measure);

}  // namespace kernseal
