// The gate between the judge and a runner on a GPU.
#pragma once

#include <memory>

#include "evaluator/device/backend.h"
#include "evaluator/device/witness_clock.h"

namespace kernseal {

// The witness must outlive the gate.
absl::StatusOr<std::unique_ptr<Gate>> MakeGpuGate(WitnessClock& witness);

// A memory file of zeros, whose size nobody can change.
absl::StatusOr<Fd> FixedSizeMemoryFile(size_t bytes);

}  // namespace kernseal
