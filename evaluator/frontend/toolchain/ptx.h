// What PTX, and ptxas's report on it, say of kernels. Both may be hostile: a runner checks
// parameters again.
#pragma once

#include <string>
#include <vector>

#include "kernseal/wire/launch.pb.h"

namespace kernseal {

// The entries, each with its symbol, the sizes of its parameters and its launch bounds.
std::vector<wire::Kernel> ReadEntries(const std::string& ptx);

// Gives the kernels their registers, spills and shared memory from `ptxas -v`, and returns the log
// without that report.
std::string TakeResources(const std::string& log,
                          google::protobuf::RepeatedPtrField<wire::Kernel>& kernels);

}  // namespace kernseal
