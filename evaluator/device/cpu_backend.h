// Emulation: host memory, and kernels on fibres.
#pragma once

#include <memory>

#include "evaluator/device/backend.h"
#include "sandbox/sandbox.h"

namespace kernseal {

std::unique_ptr<Backend> MakeCpuBackend(const sandbox::Sandbox& sandbox, const Toolkit& toolkit);

}  // namespace kernseal
