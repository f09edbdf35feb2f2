// Reads and writes a pack's admission.json, and says whether it lets a problem be served.
#pragma once

#include <string>

#include "evaluator/problem/problem.h"

namespace kernseal {

inline constexpr char kAdmissionFile[] = "admission.json";

// INVALID_ARGUMENT if the text is damaged or of another format.
absl::StatusOr<Admission> ParseAdmission(const std::string& text);

// The text of the file, with one line for each objection and each tolerance. A limit is rounded to
// six digits.
std::string ToJson(const Admission& admission);

// "case/profile/output". All cases that are not scored share the name "*".
std::string ToleranceKey(const Case& shape, const Profile& profile, const Tensor& output);

// FAILED_PRECONDITION, with the reason, unless the problem may be served on that kind of device.
absl::Status CheckAdmitted(const Problem& problem, bool emulated);

}  // namespace kernseal
