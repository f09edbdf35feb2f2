// Makes the launch lists that a launcher's recorders gave fit one module.
//
// Each case has a recorder of its own, which numbers only the kernels and variables that it met.
#pragma once

#include "base/status.h"
#include "kernseal/wire/child.pb.h"

namespace kernseal {

// Adds the kernels and variables that a reply names to `used`, and gives the reply's list in that
// module's numbers. `whole` has every kernel of the binary.
//
// The reply must have a list, and may otherwise be hostile. INVALID_ARGUMENT if it names too much,
// or a kernel twice, or one that the binary lacks. The list still has to pass CheckLaunchList.
absl::StatusOr<wire::LaunchList> AdoptRecordedList(wire::RecordReply reply,
                                                   const wire::Module& whole, wire::Module& used);

}  // namespace kernseal
