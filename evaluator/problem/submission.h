#pragma once

#include <cstddef>

#include "base/status.h"
#include "kernseal/v1/service.pb.h"

namespace kernseal {

// Refuses anything but a plain relative path. `what` is for the message.
absl::Status CheckPath(const std::string& what, const std::string& path);

// Checks sizes, file names and options. What the files say is for a front end to judge.
absl::Status CheckSubmission(const v1::Submission& submission);

}  // namespace kernseal
