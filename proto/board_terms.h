// A board's terms as they stand now, after its history has changed them.
#pragma once

#include <optional>

#include "kernseal/v1/board.pb.h"

namespace kernseal {

// Empty if only an admin closes it.
inline std::optional<google::protobuf::Timestamp> PresentCloseTime(const v1::BoardRecord& record) {
  std::optional<google::protobuf::Timestamp> time;
  if (record.board().has_close_time()) time = record.board().close_time();

  for (const v1::BoardEvent& event : record.events()) {
    if (event.has_extension()) time = event.extension().close_time();
  }
  return time;
}

// With the digests and the resolutions of the last rejudging, if there was one.
inline const google::protobuf::RepeatedPtrField<v1::BoardProblem>& PresentProblems(
    const v1::BoardRecord& record) {
  const auto* problems = &record.board().problems();
  for (const v1::BoardEvent& event : record.events()) {
    if (event.has_rejudging()) problems = &event.rejudging().problems();
  }
  return *problems;
}

}  // namespace kernseal
