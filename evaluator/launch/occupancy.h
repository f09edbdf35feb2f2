// How much of a kernel a GPU can hold at once. It is worked out from the target's description, so
// it needs no GPU.
#pragma once

#include <cstdint>

#include "kernseal/wire/child.pb.h"

namespace kernseal {

// The value of a CUdevice_attribute, or 0 if the target has none.
int AttributeOf(const wire::Target& target, int attribute);

// How many blocks of this kernel an SM holds at once, by the toolkit's calculator. 0 if not even
// one fits, or if the calculator cannot tell.
int BlocksPerSm(const wire::Kernel& kernel, const wire::Target& target, int threads,
                uint64_t dynamic_shared_bytes);

}  // namespace kernseal
