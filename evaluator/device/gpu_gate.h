// The gate between the judge and a runner on a GPU, and the witness clock around it.
#pragma once

#include <functional>
#include <memory>

#include "evaluator/cuda/memory.h"
#include "evaluator/device/backend.h"

namespace kernseal {

// The judge's own two stamps, in its private memory and its own context, where no kernel of a
// runner can reach them. It owns the stamps and their kernel. The backend must outlive it.
class WitnessClock {
 public:
  // `clock` is clock.cu, and `stamps` has room for two.
  WitnessClock(Backend& backend, CUstream stream, std::unique_ptr<cuda::Module> clock,
               std::unique_ptr<Buffer> stamps)
      : backend_(backend), stream_(stream), clock_(std::move(clock)), stamps_(std::move(stamps)) {}

  // Queues a stamp, whatever `work` queues, and another stamp.
  absl::Status Surround(const std::function<absl::Status()>& work) const;
  // Between the last two stamps. Waits for the queue, and fails if the timer stood still.
  absl::StatusOr<double> ElapsedUs() const;

  CUstream stream() const { return stream_; }

 private:
  Backend& backend_;
  CUstream stream_;
  std::unique_ptr<cuda::Module> clock_;
  std::unique_ptr<Buffer> stamps_;
};

// The witness must outlive the gate.
absl::StatusOr<std::unique_ptr<Gate>> MakeGpuGate(const WitnessClock& witness);

// A memory file of zeros, whose size nobody can change.
absl::StatusOr<Fd> FixedSizeMemoryFile(size_t bytes);

}  // namespace kernseal
