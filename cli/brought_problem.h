// A Python file in place of a problem's name, for eval and compare.
#pragma once

#include <optional>
#include <string>

#include "absl/synchronization/notification.h"
#include "cli/commands.h"
#include "cli/terminal.h"

namespace kernseal {

// Empty if the problem is named. INVALID_ARGUMENT for a file that cannot be read, and for options
// of an import without one.
absl::StatusOr<std::optional<v1::ProblemSource>> ReadProblemSource(const EvalOptions& options);

// Waits until the server has the problem, and gives its name.
absl::StatusOr<std::string> BringProblem(Client& client, const v1::ProblemSource& source,
                                         const absl::Notification& interrupted,
                                         ProgressLine& progress);

}  // namespace kernseal
