// The front end for Python files with Triton kernels.
#pragma once

#include <memory>

#include "evaluator/frontend/setting.h"

namespace kernseal {

// Whether there is a Python file, and no .cu file.
bool IsPython(const BuildRequest& request);

// Whether any of its Python imports TileLang.
bool UsesTileLang(const BuildRequest& request);

// The submission runs in a new confined interpreter, which gives PTX and launch lists. Neither is
// believed: the PTX is assembled in other children and audited like any binary, and the lists are
// checked.
//
// This never fails. The front end looks for Python and ptxas when it is first used, and without
// them it refuses every request.
absl::StatusOr<std::unique_ptr<FrontEnd>> MakePythonFrontEnd(const FrontEndSetting& setting);

}  // namespace kernseal
