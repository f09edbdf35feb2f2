// A PyTorch extension that comes as C++ and CUDA alone, without the Python that would call it.
#pragma once

#include "evaluator/frontend/front_end.h"

namespace kernseal {

bool LacksItsCaller(const BuildRequest& request);

// The request with a Python file that builds the extension with its options, and calls it as
// `solution`.
BuildRequest WithCaller(BuildRequest request);

}  // namespace kernseal
