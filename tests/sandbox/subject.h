// What the tests that start the subject share.
#pragma once

#include "absl/time/clock.h"

namespace kernseal::sandbox {

// The subject's exit code for a thing that it could not do.
inline constexpr int kCouldNot = 1;

inline absl::Time Soon() { return absl::Now() + absl::Seconds(30); }

}  // namespace kernseal::sandbox
