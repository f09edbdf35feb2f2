// PyTorch, as the executor of a library runner sees it.
#pragma once

#include <string>
#include <vector>

#include "evaluator/runner/executor.h"

namespace kernseal {

// Has the Python of this process perform library steps: see library_host.py. Each call gives a
// reply with a fault for what PyTorch refuses. Not thread-safe.
class LibraryHost {
 public:
  // Takes a LibraryRequest and gives a RunnerReply, which lasts until the next call. Both are JSON.
  using Callback = const char* (*)(const char* request);

  explicit LibraryHost(Callback callback) : callback_(callback) {}

  // The context must be current. Under emulation there is neither a driver nor a stream.
  absl::Status Open(const std::string& cuda_library, uint64_t stream) const;

  void SetPrecision(const std::string& precision) { precision_ = precision; }

  // Readies the list's library steps, and runs none. The reply may ask for a workspace instead.
  Executor::Reply Bind(const wire::Bind& bind, const std::vector<uint64_t>& addresses) const;

  // Queues one step of the bound list, or under emulation runs it.
  Executor::Reply Perform(bool prepare, int index) const;

  // Under emulation, runs one launch of a Triton kernel. The arguments have real addresses in them.
  Executor::Reply Interpret(const std::string& recipe, const wire::Dim3& grid,
                            const std::vector<std::string>& arguments) const;

 private:
  Executor::Reply Ask(const wire::LibraryRequest& request) const;

  Callback callback_;
  std::string precision_;
};

}  // namespace kernseal
