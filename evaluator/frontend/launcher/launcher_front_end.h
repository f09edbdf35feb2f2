// The front end for CUDA source with a host function `solution`, which launches its kernels.
#pragma once

#include <memory>

#include "evaluator/frontend/setting.h"

namespace kernseal {

// Whether a file names a function `solution`, none has a plan, and the request lists no kernels.
bool IsLauncher(const BuildRequest& request);

// It compiles with nvcc, runs `solution` in a new confined process for each case, and checks what
// that launched.
//
// This never fails. The front end looks for nvcc and g++ when it is first used, and without them it
// refuses every request.
absl::StatusOr<std::unique_ptr<FrontEnd>> MakeLauncherFrontEnd(const FrontEndSetting& setting);

}  // namespace kernseal
