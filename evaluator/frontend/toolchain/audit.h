// The checks that every binary passes before a runner loads it, whichever compiler made it. The
// cubins may be hostile.
#pragma once

#include <optional>
#include <string>

#include "kernseal/wire/child.pb.h"

namespace kernseal {

// Refuses a cubin that is malformed, or that imports anything but printf, assert and the compiler's
// own helpers. Launching and allocating are both imports, so nothing that passes can outlive its
// turn or take the judge's memory.
std::optional<wire::Fault> Audit(const std::string& cubin);

// Gives a new module its digest, whether or not it passes. Refuses one that is too large, has a
// cubin that fails the audit, or has too many bytes of __device__ variables.
std::optional<wire::Fault> Seal(wire::Module& module);

}  // namespace kernseal
