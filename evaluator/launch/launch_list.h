// Checking launch lists, whichever front end made them.
#pragma once

#include <cstdint>
#include <string>

#include "base/status.h"
#include "kernseal/wire/child.pb.h"

namespace kernseal {

// Whether the target could perform a launch of this geometry.
absl::Status CheckGeometry(const wire::Launch& launch, const wire::Target& target);

// Whether the list's scratch is within the target's limit.
absl::Status CheckScratch(const wire::LaunchList& list, const wire::Target& target);

// Checks every index, size and offset of a list that came from a child. Library calls are refused.
absl::Status CheckLaunchList(const wire::LaunchList& list, const wire::Module& module,
                             const wire::Scope& scope, const wire::Target& target);

}  // namespace kernseal
