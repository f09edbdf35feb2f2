#pragma once

#include <cstdint>

#include "base/status.h"
#include "kernseal/wire/launch.pb.h"

namespace kernseal {

// How many bytes from its base a TMA tensor map can reach. Fails for one that breaks a rule of
// cuTensorMapEncodeTiled that holds on every GPU, and for an interleaved one.
absl::StatusOr<uint64_t> ExtentOf(const wire::TensorMap& map);

}  // namespace kernseal
