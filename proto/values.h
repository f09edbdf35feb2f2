// What both ends of the API make of its values.
#pragma once

#include "absl/time/time.h"
#include "kernseal/v1/verdict.pb.h"

namespace kernseal {

// Jobs that a worker holds at once, so that some compile while one has the device.
inline constexpr int kWorkerLanes = 3;

inline bool Passes(v1::Outcome outcome) { return outcome == v1::SCORED || outcome == v1::CHECKED; }
inline bool Rejects(v1::Outcome outcome) { return outcome >= v1::COMPILE_ERROR && outcome < v1::INCONCLUSIVE; }

inline absl::Time TimeOf(const google::protobuf::Timestamp& time) {
  return absl::FromUnixSeconds(time.seconds()) + absl::Nanoseconds(time.nanos());
}

inline google::protobuf::Timestamp TimestampOf(absl::Time time) {
  google::protobuf::Timestamp stamp;
  stamp.set_seconds(absl::ToUnixSeconds(time));
  stamp.set_nanos(
      static_cast<int32_t>(absl::ToInt64Microseconds(time - absl::FromUnixSeconds(stamp.seconds())) * 1000));
  return stamp;
}

}  // namespace kernseal
