// How the workers of one machine share a GPU.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/file.h"

namespace kernseal {

// One worker holds the GPU at a time. But a worker goes on starting and ending runners after it has
// let go, and that holds up the next one's turns. So it marks such work, and the next one waits for
// the marks to go before it times anything.
//
// Both are locks on the GPU's device node, so they end with the process. Thread-safe.
class CardLock {
 public:
  using Mark = int64_t;

  // Locks nothing, as under emulation.
  CardLock() = default;
  // Under gVisor a device node takes no lock, and the result is not valid.
  static absl::StatusOr<std::shared_ptr<CardLock>> Open(const std::string& node);

  bool valid() const { return node_.valid(); }

  // Waits until no other worker holds the GPU.
  absl::Status Acquire();
  void Release();

  Mark MarkDisturbance();
  void EndDisturbance(Mark mark);

  // Whether another worker has a mark.
  bool OthersAreDisturbing() const;
  // Waits until none has, or until the deadline.
  void AwaitCalm(absl::Time deadline) const;

 private:
  Fd node_;
  std::atomic<Mark> next_mark_ = 0;
};

}  // namespace kernseal
