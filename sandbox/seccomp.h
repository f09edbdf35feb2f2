// The system calls that a child may make. A refused call fails with an error, and the child lives
// on.
#pragma once

#include "base/status.h"
#include "sandbox/policy.h"

namespace kernseal::sandbox {

// The allow-list, for the calling process and the program that it becomes. It cannot be undone.
// FAILED_PRECONDITION if the filter cannot be built or loaded.
absl::Status ApplySeccomp(const Policy& policy);

// For a child to call once it has started up: takes away what only starting needed, in all its
// threads. It can then neither run a program nor open a socket.
absl::Status DropStartUpCalls();

}  // namespace kernseal::sandbox
