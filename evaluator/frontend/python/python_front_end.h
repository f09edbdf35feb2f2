#pragma once

#include <memory>

#include "evaluator/frontend/setting.h"

namespace kernseal {

// Whether there is a Python file, and no CUDA file.
bool IsPython(const BuildRequest& request);

// The front end for Python files with Triton kernels. The submission runs in a new confined
// interpreter, which gives PTX and launch lists. Neither is believed: the PTX is assembled in
// another child and audited like any binary.
absl::StatusOr<std::unique_ptr<FrontEnd>> MakePythonFrontEnd(const FrontEndSetting& setting);

}  // namespace kernseal
