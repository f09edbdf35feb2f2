#pragma once

#include <cstddef>

#include "base/status.h"
#include "kernseal/v1/service.pb.h"

namespace kernseal {

inline constexpr size_t kMaxSubmissionBytes = 4 << 20;

// Checks sizes and file names. What the files say is for a front end to judge.
absl::Status CheckSubmission(const v1::Submission& submission);

}  // namespace kernseal
