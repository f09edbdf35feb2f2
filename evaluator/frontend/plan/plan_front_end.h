// The front end for CUDA source with a plan.
#pragma once

#include <memory>

#include "evaluator/frontend/setting.h"

namespace kernseal {

// It parses and compiles in a confined child, then audits the binary and checks the launch lists
// that the child gave. It precompiles heavy headers in the background, and waits for that work when
// it is destroyed.
//
// Fails if it cannot make a temporary folder, or if the target is emulated and there is no g++.
absl::StatusOr<std::unique_ptr<FrontEnd>> MakePlanFrontEnd(const FrontEndSetting& setting);

}  // namespace kernseal
