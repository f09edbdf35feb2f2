// Hides the file system, and other processes' memory, from the calling process.
#pragma once

#include "base/status.h"
#include "sandbox/policy.h"

namespace kernseal::sandbox {

// Needs no_new_privs, and must come before the process starts a thread.
absl::Status ApplyLandlock(const Policy& policy);

}  // namespace kernseal::sandbox
