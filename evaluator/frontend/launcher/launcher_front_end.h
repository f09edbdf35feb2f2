#pragma once

#include <memory>

#include "evaluator/frontend/setting.h"

namespace kernseal {

// Whether a file names a function `solution`, and none has a plan.
bool IsLauncher(const BuildRequest& request);

// The front end for CUDA source with a host function `solution`. It compiles with nvcc, runs that
// function in a new confined process for each case, and checks what it launched.
absl::StatusOr<std::unique_ptr<FrontEnd>> MakeLauncherFrontEnd(const FrontEndSetting& setting);

}  // namespace kernseal
