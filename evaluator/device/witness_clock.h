// The stamps that no kernel of a runner can reach. docs/timing.md gives the method.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "evaluator/cuda/memory.h"
#include "evaluator/device/backend.h"

namespace kernseal {

// Takes stamps in the judge's own context, and in the keeper. That is a context which does nothing
// else, so it comes back sooner than the judge's through a cache that a kernel has displaced.
//
// The judge's context must be current in every call, and is so afterwards. The backend must outlive
// the clock.
class WitnessClock {
 public:
  using Work = std::function<absl::Status()>;

  // `clock` is clock.cu. `pages` are this clock's alone, and have kPagesBytes.
  static absl::StatusOr<std::unique_ptr<WitnessClock>> Make(Backend& backend,
                                                            const cuda::Context& judge,
                                                            const wire::Module& clock,
                                                            std::unique_ptr<cuda::HostPages> pages);
  static constexpr size_t kPagesBytes = 12288;

  WitnessClock(const WitnessClock&) = delete;
  ~WitnessClock();

  // Queues a stamp of the judge's, whatever `work` queues, and another stamp.
  absl::Status Surround(const Work& work);
  // Lets the GPU begin what `work` queues only once all of it is queued, so that the host's pace
  // has no part in its time. `work` must not wait for the queue.
  absl::Status AtOnce(const Work& work);
  // For use within Surround. Has the keeper take a stamp once the flag at that offset in `gate`
  // holds the token, and has the judge's queue wait for that.
  absl::Status AwaitKeeper(const cuda::HostPages& gate, size_t flag_offset, uint32_t token);

  // Of the last Surround. Waits for the queue, and fails if the timer stood still.
  absl::StatusOr<Clocks> Read() const;

  CUstream stream() const { return judge_.stream(); }

 private:
  WitnessClock(Backend& backend, const cuda::Context& judge, std::unique_ptr<cuda::HostPages> pages)
      : backend_(backend), judge_(judge), pages_(std::move(pages)) {}

  absl::Status InKeeper(const Work& work) const;

  Backend& backend_;
  const cuda::Context judge_;
  cuda::Context keeper_;
  // clock.cu, in each of the two.
  std::unique_ptr<cuda::Module> judges_clock_;
  std::unique_ptr<cuda::Module> keepers_clock_;

  std::unique_ptr<cuda::HostPages> pages_;
  // How many stamps the keeper has been asked for.
  uint32_t kept_ = 0;
  // How many calls of AtOnce there have been.
  uint32_t released_ = 0;
  bool keeper_took_part_ = false;
};

}  // namespace kernseal
