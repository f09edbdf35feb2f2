// Which steps must wait for which, by CUDA's rules for streams, events and the legacy default
// stream.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "base/limits.h"
#include "evaluator/launch/launch_list.h"

namespace kernseal::recorder {

// Streams and events are numbers. Stream 0 is the default one. Beyond limits::kStreams, streams
// share one queue, which only adds order.
class StreamOrder {
 public:
  size_t AddStream(bool blocking);
  size_t AddEvent();
  bool HasStream(size_t stream) const { return stream < blocking_.size(); }
  bool HasEvent(size_t event) const { return event < events_.size(); }

  // Gives the step, which is the next of its list, its stream and the steps to wait for.
  void Place(size_t stream, wire::Step& step);
  void Record(size_t event, size_t stream) { events_[event] = Frontier(stream); }
  void Wait(size_t stream, size_t event);
  // The host waits, so all later work does.
  void AwaitEvent(size_t event) { Merge(host_, events_[event]); }
  void AwaitStream(size_t stream) { Merge(host_, Frontier(stream)); }
  void AwaitDevice();
  // Forgets all steps, which have ended.
  void StartList();

 private:
  // For each queue, one more than the index of the last step that counts.
  using Clock = std::array<uint32_t, limits::kStreams>;

  static void Merge(Clock& into, const Clock& other);
  // All that new work in the stream comes after.
  Clock Frontier(size_t stream) const;

  std::vector<bool> blocking_ = {true};
  std::vector<Clock> events_;
  std::array<Clock, limits::kStreams> needed_{};
  std::array<Clock, limits::kStreams> awaited_{};
  Clock host_{};
  uint32_t steps_ = 0;
};

}  // namespace kernseal::recorder
