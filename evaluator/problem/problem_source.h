// A problem that a submitter brings as PyTorch source, for a worker to import.
#pragma once

#include <string>

#include "base/status.h"
#include "kernseal/v1/service.pb.h"

namespace kernseal {

// Gives it with its defaults filled in and its text normalised, so that two that mean the same are
// the same. INVALID_ARGUMENT names what is wrong with it.
absl::StatusOr<v1::ProblemSource> CompleteSource(v1::ProblemSource source);

// These are for a complete one. A problem that was admitted under emulation cannot be scored, so it
// is another.
std::string DigestOfSource(v1::ProblemSource source, bool emulated);
// Such as "19_ReLU-3f9c0a17b2e4d856".
std::string NameOfSource(const v1::ProblemSource& source, bool emulated);

}  // namespace kernseal
