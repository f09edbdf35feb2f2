// Machine code as text, by nvdisasm in the sandbox.
#pragma once

#include <string>

#include "evaluator/frontend/setting.h"

namespace kernseal {

// The code of all the module's cubins, cut at limits::kFeedbackSassBytes. FAILED_PRECONDITION if
// neither the toolkit nor $PATH has nvdisasm, or if that fails.
absl::StatusOr<std::string> ReadSass(const FrontEndSetting& setting, const wire::Module& module);

}  // namespace kernseal
