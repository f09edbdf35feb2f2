// Emulation: host memory, and kernels on fibres.
#pragma once

#include <memory>

#include "evaluator/device/backend.h"
#include "sandbox/sandbox.h"

namespace kernseal {

// Its queue does each piece of work at once, and its clocks read 0. It describes itself as a small
// Hopper GPU. It keeps neither argument.
std::unique_ptr<Backend> MakeCpuBackend(const sandbox::Sandbox& sandbox, const Toolkit& toolkit);

}  // namespace kernseal
