#pragma once

#include <memory>

#include "evaluator/frontend/setting.h"

namespace kernseal {

// The front end for Python files with Triton kernels. The submission runs in a new confined interpreter, which gives
// PTX and launch lists. Neither is believed: the PTX is assembled in another child and audited like any binary.
std::unique_ptr<FrontEnd> MakeTritonFrontEnd(const FrontEndSetting& setting);

}  // namespace kernseal
