// Says where in its source a launcher went wrong.
#pragma once

#include <string>
#include <vector>

#include "kernseal/wire/child.pb.h"

namespace kernseal {

// Completes a recorder's fault, whose log names the call that it refused, from what the launcher
// printed.
wire::Fault ExplainRecording(const std::vector<wire::Source>& files, wire::Fault fault,
                             const std::string& output);

}  // namespace kernseal
