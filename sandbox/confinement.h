// What a process does to confine itself.
#pragma once

#include "sandbox/policy.h"

namespace kernseal::sandbox {

// Gives up all capabilities, and ties this process to its parent's life. It then tells the worker,
// with an empty message on its channel and a handle to itself.
absl::Status DropPrivilegesAndReport();

// Likewise, but first also applies the policy's limits, Landlock if asked, and seccomp. The process
// must have one thread.
absl::Status ConfineAndReport(const Policy& policy, bool landlock);

}  // namespace kernseal::sandbox
