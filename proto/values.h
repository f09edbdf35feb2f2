// What both ends of the API make of its values.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "absl/strings/str_join.h"
#include "absl/time/time.h"
#include "kernseal/v1/verdict.pb.h"

namespace kernseal {

// Whether the submission was found correct, timed or not.
inline bool Passes(v1::Outcome outcome) { return outcome == v1::SCORED || outcome == v1::CHECKED; }

// Whether the submission was found at fault. An outcome that neither passes nor rejects, such as
// INCONCLUSIVE, is no judgement of it.
inline bool Rejects(v1::Outcome outcome) {
  return outcome >= v1::COMPILE_ERROR && outcome < v1::INCONCLUSIVE;
}

// Whether it did all that was asked, which may have been only to compile.
inline bool Succeeds(v1::Outcome outcome) { return Passes(outcome) || outcome == v1::COMPILED; }

inline bool IsJudgement(v1::Outcome outcome) { return Succeeds(outcome) || Rejects(outcome); }

// FASTER or SLOWER only if the whole interval is.
inline v1::Comparison ComparisonOf(const v1::Interval& speedup) {
  if (speedup.low() > 1) return v1::FASTER;
  if (speedup.high() < 1) return v1::SLOWER;
  return v1::INDISTINGUISHABLE;
}

// Such as "m=2 n=3", in the order of the names.
inline std::string ShapeText(const google::protobuf::Map<std::string, int32_t>& dimensions) {
  const std::map<std::string, int32_t> sorted(dimensions.begin(), dimensions.end());
  return absl::StrJoin(sorted, " ", absl::PairFormatter("="));
}

// A timestamp that is not set gives the start of 1970.
inline absl::Time TimeOf(const google::protobuf::Timestamp& time) {
  return absl::FromUnixSeconds(time.seconds()) + absl::Nanoseconds(time.nanos());
}

// Such as "2027-01-31 18:00 UTC".
inline std::string When(const google::protobuf::Timestamp& time) {
  return absl::FormatTime("%F %R UTC", TimeOf(time), absl::UTCTimeZone());
}

// Cut to whole microseconds, as the store keeps times.
inline google::protobuf::Timestamp TimestampOf(absl::Time time) {
  constexpr int64_t kNanosPerMicro = 1000;

  const int64_t seconds = absl::ToUnixSeconds(time);
  const absl::Duration fraction = time - absl::FromUnixSeconds(seconds);
  const int64_t micros = absl::ToInt64Microseconds(fraction);

  google::protobuf::Timestamp stamp;
  stamp.set_seconds(seconds);
  stamp.set_nanos(static_cast<int32_t>(micros * kNanosPerMicro));
  return stamp;
}

}  // namespace kernseal
