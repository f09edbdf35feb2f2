// The kernels in kernels/: compiling them for the device at hand, and launching them by name.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/installation.h"
#include "evaluator/device/backend.h"
#include "evaluator/frontend/front_end.h"

namespace kernseal {

// Compiles one file of that folder, such as "clock.cu". `kernels` are C++ expressions, and the
// module has them in that order. FAILED_PRECONDITION if the file does not compile.
absl::StatusOr<ModulePointer> CompileOwnKernels(FrontEnd& front_end,
                                                const Installation& installation,
                                                const std::string& file,
                                                std::vector<std::string> kernels);

// Compiles judge.cu.
absl::StatusOr<ModulePointer> CompileJudgeKernels(FrontEnd& front_end,
                                                  const Installation& installation);

// A loaded module whose kernels each take one struct of arguments.h, and loop over their work. The
// backend must outlive it. One that did not come from Load can only be assigned to. Not
// thread-safe.
class JudgeKernels {
 public:
  static absl::StatusOr<JudgeKernels> Load(Backend& backend, ModulePointer module);

  // Queues enough blocks for `threads`, or as many as fill the device a few times. `kernel` is
  // named without its namespace. INTERNAL if there is none, or if its struct has another size.
  template <typename Arguments>
  absl::Status Run(const std::string& kernel, uint64_t threads, const Arguments& arguments) const {
    const std::string bytes(reinterpret_cast<const char*>(&arguments), sizeof arguments);
    return Run(kernel, threads, bytes);
  }

  // Likewise, with the struct's bytes.
  absl::Status Run(const std::string& kernel, uint64_t threads, const std::string& arguments) const;

  // Queues a copy, rounded up to 16 bytes. So both addresses must start tensors, whose memory runs
  // on to a multiple of 256 bytes.
  absl::Status Copy(Address to, Address from, uint64_t bytes) const;

 private:
  ModulePointer module_;
  std::unique_ptr<Library> library_;
  uint64_t max_blocks_ = 1;
};

// The name of the kernel that compares by this measure.
std::string CompareKernel(Measure measure);

}  // namespace kernseal
