#pragma once

#include <atomic>
#include <functional>

#include "server/store/tokens.h"

namespace kernseal {

// What a handler knows of the call that it serves.
struct Call {
  Caller caller;
  // Says whether the caller has gone away.
  std::function<bool()> abandoned = [] { return false; };
};

// Waits for the topic's next signal after `seen`, or for a second, in case that was lost. Fails as
// soon as the caller has gone, or the server is `stopping`.
inline absl::Status AwaitSignal(Signals& signals, const std::string& topic, uint64_t seen,
                                const Call& call, const std::atomic<bool>& stopping) {
  for (int glances = 0; glances < 10; ++glances) {
    const bool raised = signals.Await(topic, seen, absl::Milliseconds(100));
    if (call.abandoned()) return absl::CancelledError("the call was cancelled");
    if (raised) break;
    if (stopping) return absl::UnavailableError("the server is stopping");
  }
  return absl::OkStatus();
}

}  // namespace kernseal
