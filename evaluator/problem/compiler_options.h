// The options that a submitter may choose. No other text of theirs reaches a compiler's command
// line.
#pragma once

#include <string>
#include <vector>

#include "base/status.h"
#include "kernseal/v1/verdict.pb.h"

namespace kernseal {

// INVALID_ARGUMENT for an option that is out of range, or that is not safe to pass on.
absl::Status CheckOptions(const v1::CompilerOptions& options);

// Checked options as nvcc and NVRTC spell them, and as a receipt records them.
std::vector<std::string> CompilerFlags(const v1::CompilerOptions& options);

// The inverse of CompilerFlags, which passes over other flags.
v1::CompilerOptions OptionsOf(const google::protobuf::RepeatedPtrField<std::string>& flags);

}  // namespace kernseal
