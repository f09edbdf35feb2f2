// Hides the file system, and other processes' memory, from the calling process.
#pragma once

#include "base/status.h"
#include "sandbox/policy.h"

namespace kernseal::sandbox {

// Leaves the process only ReadablePaths(policy), and the policy's devices with the parts of /proc
// that their driver needs. It cannot be undone, and lasts through exec.
//
// Needs no_new_privs, and must come before the process starts a thread. Fails if the kernel has no
// Landlock.
absl::Status ApplyLandlock(const Policy& policy);

}  // namespace kernseal::sandbox
