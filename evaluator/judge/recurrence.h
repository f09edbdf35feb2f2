// Tells a race from a bug, by playing a wrong turn again.
#pragma once

#include <string>

#include "evaluator/judge/judge.h"

namespace kernseal {

// A sentence on whether the side's last turn, which had these errors, goes wrong again on the same
// inputs. The verdict must be settled already: these turns are recorded nowhere, and if one fails,
// this is empty.
std::string DescribeRecurrence(Judge& judge, const Side& side, const std::vector<Errors>& errors);

}  // namespace kernseal
