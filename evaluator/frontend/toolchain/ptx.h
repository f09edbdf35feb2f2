// What PTX, and ptxas's report on it, say of kernels. Both may be hostile: a runner checks
// parameters again.
#pragma once

#include <string>
#include <vector>

#include "kernseal/wire/launch.pb.h"

namespace kernseal {

// The entries, each with its symbol, the sizes of its parameters and its launch bounds. It
// stops without an error at limits::kPtxEntries or limits::kPtxParametersInAll.
std::vector<wire::Kernel> ReadEntries(const std::string& ptx);

// Likewise for PTX that a person or another compiler wrote. The parameters get their kinds too.
std::vector<wire::Kernel> ReadEntriesOfAnyLayout(const std::string& ptx);

// Gives the kernels their registers, spills and shared memory from `ptxas -v`, and returns the log
// without that report. A kernel is known by its symbol, and stays as it is if the report lacks it.
std::string TakeResources(const std::string& log,
                          google::protobuf::RepeatedPtrField<wire::Kernel>& kernels);

}  // namespace kernseal
