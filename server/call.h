// A call as its handler sees it, apart from gRPC, and how a handler waits.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <string>

#include "absl/time/time.h"
#include "server/store/tokens.h"

namespace kernseal {

// What a handler knows of the call that it serves. It is valid only until the handler returns, and
// only on the handler's thread.
struct Call {
  Caller caller;

  // Says whether the caller has gone away, or has had their token revoked.
  std::function<bool()> abandoned = [] { return false; };
};

// Waits for the topic's next signal after `seen`, or for a second, in case that was lost. Either
// way, the handler should then look at the store again.
//
// Fails with CANCELLED soon after the call is abandoned, and with UNAVAILABLE if it is still
// waiting when the server is `stopping`.
inline absl::Status AwaitSignal(Signals& signals, const std::string& topic, uint64_t seen,
                                const Call& call, const std::atomic<bool>& stopping) {
  // No signal tells of an abandoned call or a stop, so the second is spent in short waits.
  constexpr int kWaits = 10;
  constexpr absl::Duration kWaitTime = absl::Milliseconds(100);

  for (int waits = 0; waits < kWaits; ++waits) {
    const bool raised = signals.Await(topic, seen, kWaitTime);
    if (call.abandoned()) return absl::CancelledError("the call was cancelled");
    if (raised) break;
    if (stopping) return absl::UnavailableError("the server is stopping");
  }
  return absl::OkStatus();
}

}  // namespace kernseal
