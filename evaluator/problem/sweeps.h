// Sweeps: defines with several values each, among whose combinations the judge chooses.
#pragma once

#include <string>
#include <vector>

#include "base/status.h"
#include "kernseal/v1/service.pb.h"

namespace kernseal {

// What a Choice calls all of a submission's sweeps together.
inline constexpr char kSweepName[] = "sweep";

// The options and the sweeps that the submission's `files`, or its `old_files`, are built with.
v1::BuildSettings SettingsOfSide(const v1::Submission& submission, bool is_old);

// INVALID_ARGUMENT unless each is NAME=A,B,C with a name of its own, and every combination gives
// options that pass CheckOptions.
absl::Status CheckSweeps(const v1::BuildSettings& settings);

// The defines of each combination, in which the last sweep changes fastest. Empty without sweeps.
// They must have been checked.
std::vector<std::vector<std::string>> Combinations(const v1::BuildSettings& settings);

}  // namespace kernseal
