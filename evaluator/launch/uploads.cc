#include "evaluator/launch/uploads.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "evaluator/launch/step.h"

namespace kernseal {
namespace {

// A tensor's index, and an offset in it.
using Start = std::pair<uint32_t, int64_t>;

std::set<Start> StartsOfViews(const wire::LaunchList& list) {
  std::set<Start> starts;
  for (const wire::Step& step : list.steps()) {
    const auto* call = StepAs<wire::Call>(step);
    if (call == nullptr) continue;

    for (const wire::Value& argument : call->arguments()) {
      const wire::Place& place = argument.view().place();
      if (argument.has_view()) starts.emplace(place.index(), place.offset());
    }
  }
  return starts;
}

std::optional<Upload> AsUpload(const wire::Step& step, int index) {
  if (const auto* fill = StepAs<wire::Fill>(step)) return Upload{index, fill->to(), fill->bytes()};

  const auto* copy = StepAs<wire::Copy>(step);
  if (copy == nullptr || copy->from().space() != wire::SPACE_TABLE) return std::nullopt;
  return Upload{index, copy->to(), copy->bytes()};
}

}  // namespace

std::vector<Upload> UploadsOf(const wire::LaunchList& list) {
  const std::set<Start> states = StartsOfViews(list);

  std::vector<Upload> uploads;
  for (int i = 0; i < list.prepare_size(); ++i) {
    const std::optional<Upload> upload = AsUpload(list.prepare(i), i);
    if (!upload) continue;

    const wire::Place& to = upload->to;
    const bool is_state =
        to.space() == wire::SPACE_UNSPECIFIED && states.contains({to.index(), to.offset()});
    if (!is_state) uploads.push_back(*upload);
  }
  return uploads;
}

wire::LaunchList ChargingFor(const std::set<int>& indices, wire::LaunchList list,
                             int tensor_count) {
  google::protobuf::RepeatedPtrField<wire::Step> steps;
  uint64_t most_bytes = 0;
  for (const Upload& upload : UploadsOf(list)) {
    if (!indices.contains(upload.index)) continue;

    wire::Fill& fill = *steps.Add()->mutable_fill();
    fill.mutable_to()->set_index(tensor_count + list.scratch_size());
    fill.set_bytes(upload.bytes);
    most_bytes = std::max(most_bytes, upload.bytes);
  }
  if (steps.empty()) return list;

  wire::Scratch& scratch = *list.add_scratch();
  scratch.set_name("timed_uploads");
  scratch.set_bytes(most_bytes);

  // The fills are in stream 0, and the first step of every other stream waits for the last of them.
  const auto fills = static_cast<uint32_t>(steps.size());
  std::set<uint32_t> begun_streams = {0};
  for (wire::Step step : list.steps()) {
    for (uint32_t& earlier : *step.mutable_after()) earlier += fills;
    if (begun_streams.insert(step.stream()).second) step.add_after(fills - 1);
    *steps.Add() = std::move(step);
  }

  *list.mutable_steps() = std::move(steps);
  return list;
}

}  // namespace kernseal
