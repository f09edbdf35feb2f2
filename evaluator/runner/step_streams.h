// The streams and events by which a GPU runner follows a Schedule.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "evaluator/cuda/driver.h"
#include "evaluator/runner/schedule.h"

namespace kernseal {

// Spreads steps over the streams that they name, and joins those to stream 0 again. It keeps its
// streams and events from one launch list to the next. Every failure is the driver's. Not
// thread-safe.
class StepStreams {
 public:
  using Steps = google::protobuf::RepeatedPtrField<wire::Step>;
  // Queues one step on that stream.
  using EnqueueStep =
      std::function<absl::Status(const wire::Step& step, CUstream stream, bool may_overlap)>;

  // Stream 0, which has the stamps. It must be set first, and stays the caller's.
  void SetMainStream(CUstream stream) { streams_[0] = stream; }

  // Makes the streams and events that these steps need, unless they exist.
  absl::Status Prepare(const Steps& steps);

  // Queues prepared steps, whose schedule has loose ends. Every step begins after what stream 0 has
  // so far, and ends before what it gets next.
  absl::Status Enqueue(const Steps& steps, const Schedule& schedule,
                       const EnqueueStep& enqueue_step) const;

 private:
  struct DestroyEvent {
    void operator()(CUevent event) const { cuda::Api().cuEventDestroy(event); }
  };
  using Event = std::unique_ptr<CUevent_st, DestroyEvent>;

  // By their numbers in launch lists. They last as long as the process.
  std::map<uint32_t, CUstream> streams_;
  // One for each step, and then one for the first stamp.
  std::vector<Event> events_;
};

}  // namespace kernseal
