// Assembles the PTX that Triton gave, which may be hostile.
#pragma once

#include "absl/time/time.h"
#include "evaluator/frontend/setting.h"
#include "evaluator/launch/fault.h"
#include "kernseal/wire/child.pb.h"

namespace kernseal {

// Runs a confined ptxas on each of the kernels, several at a time. The module gets them after those
// that it has, in order, and each with a cubin of its own.
//
// The fault is that of the first kernel that ptxas refuses, or with which the binary grows too
// large. A module that comes without a fault still has to be sealed.
MaybeFault AssembleKernels(const FrontEndSetting& setting,
                           const std::vector<wire::RecordReply::Compiled>& kernels,
                           absl::Time deadline, wire::Module& module);

}  // namespace kernseal
