// The rule of --fail-if-slower.
#pragma once

#include <string>

#include "base/status.h"
#include "kernseal/v1/verdict.pb.h"

namespace kernseal {

// Says what is slower by more than the limit, or is empty if nothing is. The whole interval must
// say so, so that noise never fails a build. FAILED_PRECONDITION if nothing was timed.
absl::StatusOr<std::string> FindSlowdown(const v1::Verdict& verdict, double limit_percent,
                                         bool each_case);

}  // namespace kernseal
