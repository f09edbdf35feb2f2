// Which steps must wait for which, by CUDA's rules for streams, events and the legacy default
// stream.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "base/limits.h"
#include "evaluator/launch/launch_list.h"

namespace kernseal::recorder {

// Follows a launcher's calls on streams and events, and gives each step the order that they imply.
//
// Streams and events are numbers. Stream 0 is the default one. Each stream is put in one of
// limits::kStreams queues, which are the streams of the launch list. Beyond that many, streams
// share a queue, which only adds order.
//
// Nothing here fails: check a number with HasStream or HasEvent first. Not thread-safe.
class StreamOrder {
 public:
  // A blocking stream and the default stream wait for each other's earlier work.
  size_t AddStream(bool blocking);
  size_t AddEvent();
  bool HasStream(size_t stream) const { return stream < blocking_.size(); }
  bool HasEvent(size_t event) const { return event < events_.size(); }

  // Gives the step, which is the next of its list, its stream and the steps to wait for.
  void Place(size_t stream, wire::Step& step);

  // As cudaEventRecord and cudaStreamWaitEvent.
  void Record(size_t event, size_t stream) { events_[event] = Frontier(stream); }
  void Wait(size_t stream, size_t event);

  // The host waits, so all later work does.
  void AwaitEvent(size_t event) { Merge(host_, events_[event]); }
  void AwaitStream(size_t stream) { Merge(host_, Frontier(stream)); }
  void AwaitDevice();

  // Forgets all steps, which have ended. Streams and events keep their numbers.
  void StartList();

 private:
  // A set of steps, as a vector clock. For each queue it has one more than the index of the last
  // step in the set, or 0 for none. The queue's earlier steps are in the set too.
  using Clock = std::array<uint32_t, limits::kStreams>;

  static size_t QueueOf(size_t stream) { return stream % limits::kStreams; }
  static void Merge(Clock& into, const Clock& other);
  // All that new work in the stream comes after.
  Clock Frontier(size_t stream) const;

  // By stream.
  std::vector<bool> blocking_ = {true};
  // By event: the steps before it, when it was last recorded.
  std::vector<Clock> events_;
  // By queue: what its next step must come after, and what its last step already does, with itself.
  std::array<Clock, limits::kStreams> needed_{};
  std::array<Clock, limits::kStreams> awaited_{};
  // What the host has waited for.
  Clock host_{};
  uint32_t steps_ = 0;
};

}  // namespace kernseal::recorder
