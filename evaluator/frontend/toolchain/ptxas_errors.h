// Moves an error of ptxas from its line of the PTX to the line of the source that caused it.
#pragma once

#include <string>
#include <vector>

#include "kernseal/wire/child.pb.h"

namespace kernseal {

// Whether the log has such an error. Compiling again with line information then places it.
bool HasErrorInPtx(const std::string& log);

// The log, with each such error written as the CUDA compilers write theirs. `ptx` is what ptxas
// refused, with line information. An error whose place is in none of `files`
// stays as it is.
std::string PlaceErrorsInSource(const std::string& log, const std::string& ptx,
                                const std::vector<wire::Source>& files);

}  // namespace kernseal
