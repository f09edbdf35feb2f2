// What both ends of the API make of its values.
#pragma once

#include <map>
#include <string>

#include "absl/strings/str_join.h"
#include "absl/time/time.h"
#include "kernseal/v1/verdict.pb.h"

namespace kernseal {

// Jobs that a worker holds at once, so that some compile while one has the device.
inline constexpr int kWorkerLanes = 3;

inline bool Passes(v1::Outcome outcome) { return outcome == v1::SCORED || outcome == v1::CHECKED; }
inline bool Rejects(v1::Outcome outcome) {
  return outcome >= v1::COMPILE_ERROR && outcome < v1::INCONCLUSIVE;
}

inline v1::Comparison ComparisonOf(const v1::Interval& speedup) {
  if (speedup.low() > 1) return v1::FASTER;
  return speedup.high() < 1 ? v1::SLOWER : v1::INDISTINGUISHABLE;
}

// Such as "m=2 n=3".
inline std::string ShapeText(const google::protobuf::Map<std::string, int32_t>& dimensions) {
  return absl::StrJoin(std::map<std::string, int32_t>(dimensions.begin(), dimensions.end()), " ",
                       absl::PairFormatter("="));
}

inline absl::Time TimeOf(const google::protobuf::Timestamp& time) {
  return absl::FromUnixSeconds(time.seconds()) + absl::Nanoseconds(time.nanos());
}

inline std::string When(const google::protobuf::Timestamp& time) {
  return absl::FormatTime("%F %R UTC", TimeOf(time), absl::UTCTimeZone());
}

inline google::protobuf::Timestamp TimestampOf(absl::Time time) {
  google::protobuf::Timestamp stamp;
  stamp.set_seconds(absl::ToUnixSeconds(time));
  stamp.set_nanos(static_cast<int32_t>(
      absl::ToInt64Microseconds(time - absl::FromUnixSeconds(stamp.seconds())) * 1000));
  return stamp;
}

}  // namespace kernseal
