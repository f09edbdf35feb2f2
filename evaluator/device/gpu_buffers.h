#pragma once

#include <list>
#include <memory>

#include "evaluator/cuda/memory.h"
#include "evaluator/device/backend.h"

namespace kernseal {

// Keeps freed GPU memory for the next case of the same size. Memory that a runner has had never
// becomes private, or the oracle's. Must outlive its buffers.
class GpuBuffers {
 public:
  explicit GpuBuffers(const cuda::Context& context) : context_(context) {}

  absl::StatusOr<std::unique_ptr<Buffer>> Allocate(uint64_t bytes, Sharing sharing);
  // Frees the longest unused until at most `bytes` are kept. No queued work may use them.
  void Trim(uint64_t bytes);

 private:
  class Loan;
  struct Kept {
    std::unique_ptr<cuda::Region> region;
    Sharing sharing;
  };

  const cuda::Context& context_;
  // Most recently used first.
  std::list<Kept> free_;
};

}  // namespace kernseal
