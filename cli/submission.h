// From the options of a command to what it submits.
#pragma once

#include "cli/commands.h"

namespace kernseal {

// Reads the sources, and checks all as a server would.
absl::StatusOr<v1::Submission> ReadSubmission(const EvalOptions& options, const Machine& machine);

// Likewise without that check, for one that is not whole yet.
absl::StatusOr<v1::Submission> ReadUncheckedSubmission(const EvalOptions& options,
                                                       const Machine& machine);

}  // namespace kernseal
