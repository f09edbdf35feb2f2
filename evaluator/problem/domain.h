// A problem's [domain]: reading it, and the promises that it makes to submitters.
#pragma once

#include <string>

#include "evaluator/problem/problem.h"
#include "evaluator/problem/toml_reader.h"

namespace kernseal {

// Needs the problem's tensors and profiles. A profile that can leave the domain is a complaint.
void ReadDomainTable(TomlReader table, Problem& problem);

// A paragraph of Markdown for the statement. Empty for a problem without a domain.
std::string DescribeDomain(const Problem& problem);

// About how large an input's elements are under a profile.
double TypicalSize(const Tensor& input, const Distribution& distribution);

}  // namespace kernseal
