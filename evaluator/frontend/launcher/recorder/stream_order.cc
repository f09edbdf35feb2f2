#include "evaluator/frontend/launcher/recorder/stream_order.h"

#include <algorithm>

#include "base/limits.h"

namespace kernseal::recorder {

size_t StreamOrder::AddStream(bool blocking) {
  blocking_.push_back(blocking);
  return blocking_.size() - 1;
}

size_t StreamOrder::AddEvent() {
  events_.emplace_back();
  return events_.size() - 1;
}

void StreamOrder::Merge(Clock& into, const Clock& other) {
  for (size_t i = 0; i < into.size(); ++i) into[i] = std::max(into[i], other[i]);
}

StreamOrder::Clock StreamOrder::Frontier(size_t stream) const {
  Clock frontier = host_;
  for (size_t other = 0; other < blocking_.size(); ++other) {
    const bool one_is_default = stream == 0 || other == 0;
    const bool block_each_other = one_is_default && blocking_[stream] && blocking_[other];
    if (other == stream || block_each_other) Merge(frontier, needed_[QueueOf(other)]);
  }
  return frontier;
}

void StreamOrder::Place(size_t stream, wire::Step& step) {
  const size_t queue = QueueOf(stream);
  Clock clock = Frontier(stream);

  // A step follows those before it in its queue, and so all that they have waited for.
  for (size_t other = 0; other < limits::kStreams; ++other) {
    const bool must_wait = other != queue && clock[other] > awaited_[queue][other];
    if (must_wait) step.add_after(clock[other] - 1);
  }
  step.set_stream(queue);

  ++steps_;
  clock[queue] = steps_;
  awaited_[queue] = clock;
  needed_[queue] = clock;
}

void StreamOrder::Wait(size_t stream, size_t event) {
  Merge(needed_[QueueOf(stream)], events_[event]);
}

void StreamOrder::AwaitDevice() {
  for (const Clock& clock : needed_) Merge(host_, clock);
}

void StreamOrder::StartList() {
  std::ranges::fill(events_, Clock{});
  needed_ = {};
  awaited_ = {};
  host_ = {};
  steps_ = 0;
}

}  // namespace kernseal::recorder
