// Checks the tensor maps of a launch list, which tell a GPU's TMA unit what to copy.
#pragma once

#include <cstdint>

#include "base/status.h"
#include "kernseal/wire/launch.pb.h"

namespace kernseal {

// How many bytes from its base a tensor map can reach, or UINT64_MAX if that overflows.
// INVALID_ARGUMENT for one that breaks a rule of cuTensorMapEncodeTiled that holds on every GPU,
// and for an interleaved one.
absl::StatusOr<uint64_t> ExtentOf(const wire::TensorMap& map);

}  // namespace kernseal
