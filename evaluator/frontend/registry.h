// The languages that submissions may be written in.
#pragma once

#include <memory>

#include "evaluator/frontend/setting.h"

namespace kernseal {

// The front end for every kind of submission. It passes each request to that of its language.
absl::StatusOr<std::unique_ptr<FrontEnd>> MakeFrontEnd(const FrontEndSetting& setting);

}  // namespace kernseal
