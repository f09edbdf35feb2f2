#include "evaluator/runner/step_streams.h"

#include <iterator>

namespace kernseal {

absl::Status StepStreams::Prepare(const Steps& steps) {
  const Schedule schedule = MakeSchedule(steps);
  for (const uint32_t number : schedule.side_streams) {
    if (streams_.contains(number)) continue;
    RETURN_IF_ERROR(CU(cuStreamCreate, &streams_[number], CU_STREAM_NON_BLOCKING));
  }

  const int events_needed = schedule.loose_ends.empty() ? 0 : steps.size() + 1;
  while (std::ssize(events_) < events_needed) {
    CUevent event = nullptr;
    RETURN_IF_ERROR(CU(cuEventCreate, &event, CU_EVENT_DISABLE_TIMING));
    events_.emplace_back(event);
  }
  return absl::OkStatus();
}

absl::Status StepStreams::Enqueue(const Steps& steps, const Schedule& schedule,
                                  const EnqueueStep& enqueue_step) const {
  CUstream main_stream = streams_.at(0);
  CUevent start = events_[steps.size()].get();
  RETURN_IF_ERROR(CU(cuEventRecord, start, main_stream));
  for (const uint32_t number : schedule.side_streams) {
    RETURN_IF_ERROR(CU(cuStreamWaitEvent, streams_.at(number), start, 0));
  }

  for (int i = 0; i < steps.size(); ++i) {
    const wire::Step& step = steps[i];
    CUstream stream = streams_.at(step.stream());
    for (const uint32_t earlier : step.after()) {
      RETURN_IF_ERROR(CU(cuStreamWaitEvent, stream, events_[earlier].get(), 0));
    }

    RETURN_IF_ERROR(enqueue_step(step, stream, schedule.overlaps[i]));
    if (schedule.awaited[i]) RETURN_IF_ERROR(CU(cuEventRecord, events_[i].get(), stream));
  }

  for (const uint32_t loose_end : schedule.loose_ends) {
    RETURN_IF_ERROR(CU(cuStreamWaitEvent, main_stream, events_[loose_end].get(), 0));
  }
  return absl::OkStatus();
}

}  // namespace kernseal
