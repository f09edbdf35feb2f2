// The judge's pool of GPU memory.
#pragma once

#include <list>
#include <memory>

#include "evaluator/cuda/memory.h"
#include "evaluator/device/backend.h"

namespace kernseal {

// Keeps freed GPU memory for the next case of the same size. Memory that a runner has had never
// becomes private, or the oracle's.
//
// It must outlive its buffers, which come back to it when they are destroyed, and the context must
// outlive it. Not thread-safe.
class GpuBuffers {
 public:
  explicit GpuBuffers(const cuda::Context& context) : context_(context) {}

  // The buffer is not cleared, and may hold what its last user left. If nothing kept fits, this
  // waits for the context's stream. RESOURCE_EXHAUSTED if freeing all that is kept does not help.
  absl::StatusOr<std::unique_ptr<Buffer>> Allocate(uint64_t bytes, Sharing sharing);

  // Frees the longest unused until at most `bytes` are kept, in at most limits::kKeptGpuBuffers
  // buffers. No queued work may use them.
  void Trim(uint64_t bytes);

 private:
  class Loan;

  struct Kept {
    std::unique_ptr<cuda::Region> region;
    // Of its last use.
    Sharing sharing;
  };

  std::list<Kept>::iterator FindKept(uint64_t bytes, Sharing sharing);
  absl::StatusOr<std::unique_ptr<cuda::Region>> CreateRegion(uint64_t bytes, Sharing sharing);

  const cuda::Context& context_;
  // Most recently used first.
  std::list<Kept> free_;
};

}  // namespace kernseal
