#include "evaluator/runner/schedule.h"

#include <map>

#include "evaluator/launch/step.h"

namespace kernseal {
namespace {

// `ahead` is the step before it in its stream.
bool MayOverlap(const wire::Step& step, const wire::Step& ahead) {
  const auto* launch = StepAs<wire::Launch>(step);
  const bool asks_to_overlap = launch != nullptr && launch->programmatic() && step.after().empty();
  const bool follows_a_launch = StepAs<wire::Launch>(ahead) != nullptr;
  return asks_to_overlap && follows_a_launch;
}

}  // namespace

Schedule MakeSchedule(const google::protobuf::RepeatedPtrField<wire::Step>& steps) {
  Schedule schedule;
  schedule.overlaps.resize(steps.size());
  schedule.awaited.resize(steps.size());

  std::map<uint32_t, int> last_of_stream;
  for (int i = 0; i < steps.size(); ++i) {
    const wire::Step& step = steps[i];
    const auto ahead = last_of_stream.find(step.stream());
    if (ahead != last_of_stream.end() && MayOverlap(step, steps[ahead->second])) {
      schedule.overlaps[i] = true;
      // A kernel that never waits for the one that it overlaps can end before it.
      schedule.loose_ends.push_back(ahead->second);
    }

    for (const uint32_t earlier : step.after()) schedule.awaited[earlier] = true;
    last_of_stream[step.stream()] = i;
  }

  for (const auto& [stream, last] : last_of_stream) {
    if (stream == 0) continue;
    schedule.side_streams.push_back(stream);
    schedule.loose_ends.push_back(last);
  }

  for (const uint32_t step : schedule.loose_ends) schedule.awaited[step] = true;
  return schedule;
}

}  // namespace kernseal
