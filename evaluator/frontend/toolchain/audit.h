#pragma once

#include <optional>
#include <string>

#include "kernseal/wire/child.pb.h"

namespace kernseal {

// Refuses a cubin that imports anything but printf, assert and the compiler's own helpers.
// Launching and allocating are both imports, so nothing that passes can outlive its turn or take
// the judge's memory.
std::optional<wire::Fault> Audit(const std::string& cubin);

// Gives a new module its digest. Refuses one that is too large, or has a cubin that fails the
// audit.
std::optional<wire::Fault> Seal(wire::Module& module);

}  // namespace kernseal
