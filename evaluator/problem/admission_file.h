// A pack's admission.json.
#pragma once

#include <string>

#include "evaluator/problem/problem.h"

namespace kernseal {

inline constexpr char kAdmissionFile[] = "admission.json";

absl::StatusOr<Admission> ParseAdmission(const std::string& text);
std::string ToJson(const Admission& admission);

// "case/profile/output". All cases that are not scored share the name "*".
std::string ToleranceKey(const Case& shape, const Profile& profile, const Tensor& output);

// FAILED_PRECONDITION, with the reason, unless the problem may be served on that kind of device.
absl::Status CheckAdmitted(const Problem& problem, bool emulated);

}  // namespace kernseal
