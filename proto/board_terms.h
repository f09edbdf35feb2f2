// A board's terms as they stand now, after its history has changed them, and the words for its
// matches.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "kernseal/v1/board.pb.h"
#include "proto/values.h"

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

// The same, unless an admin closed it sooner.
inline std::optional<google::protobuf::Timestamp> ActualCloseTime(const v1::BoardRecord& record) {
  const auto set_time = PresentCloseTime(record);
  const auto closing = std::ranges::find_if(record.events(), &v1::BoardEvent::has_closing);
  if (closing == record.events().end()) return set_time;

  const bool closed_early = !set_time || TimeOf(closing->time()) < TimeOf(*set_time);
  return closed_early ? closing->time() : *set_time;
}

// The attempts at each problem that were granted beyond the board's limit, by entrant.
inline std::map<std::string, int64_t> GrantedAttempts(const v1::BoardRecord& record) {
  std::map<std::string, int64_t> granted;
  for (const v1::BoardEvent& event : record.events()) {
    if (event.has_grant()) granted[event.grant().entrant()] += event.grant().attempts();
  }
  return granted;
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

inline bool IsMatch(const v1::BoardRun& run) { return !run.rival().empty(); }

// Such as "ada wins", or "a draw (INCONCLUSIVE on softmax)".
inline std::string ResultText(const v1::Match& match) {
  if (match.awaited()) return "awaited";

  std::string result = match.winner().empty() ? "a draw" : match.winner() + " wins";
  if (match.rematches() > 0) result += " after rematch " + std::to_string(match.rematches());

  return match.note().empty() ? result : result + " (" + match.note() + ")";
}

}  // namespace kernseal
