// Reads what compute-sanitizer logged.
#pragma once

#include <string>
#include <vector>

#include "evaluator/inspector/source_lines.h"

namespace kernseal {

// Gives the first few that differ in their kind or their lines. They lack their tool and their
// case. `tensors` has the address and the size of each tensor in that run.
std::vector<v1::SanitizerFinding> ReadFindings(const std::string& log, const wire::Bind& tensors,
                                               const SourceLines& sources);

// One sentence, with the finding's lines.
std::string DescribeFinding(const v1::SanitizerFinding& finding);

}  // namespace kernseal
