// Checking launch lists, whichever front end made them.
//
// A list may be hostile. Each check gives INVALID_ARGUMENT for the first thing that is wrong, in
// words for the submitter.
#pragma once

#include <cstdint>
#include <string>

#include "base/status.h"
#include "evaluator/launch/library_step.h"
#include "kernseal/wire/child.pb.h"

namespace kernseal {

// Whether the target could perform a launch with this grid, block, cluster and shared memory.
absl::Status CheckGeometry(const wire::Launch& launch, const wire::Target& target);

// The most scratch that a list may have beside the tensors of its case.
uint64_t ScratchLimit(const wire::Target& target, const wire::Scope& scope);

// Whether the list's scratch tensors are few enough, well named, not empty, and together within the
// target's limit.
absl::Status CheckScratch(const wire::LaunchList& list, uint64_t limit);

// Checks every index and size of a list that came from a child, and that each memset, copy, view
// and tensor map lies within its tensor. An address that a kernel is given must name a tensor or a
// variable, but may have any offset. The steps of trusted lists, Gemm and Script, are refused.
//
// A library step must call one of the `operators` that the scope allows, or else the error is
// PERMISSION_DENIED. One that makes a constant may call any of them.
absl::Status CheckLaunchList(const wire::LaunchList& list, const wire::Module& module,
                             const wire::Scope& scope, const wire::Target& target,
                             const Operators& operators = {});

}  // namespace kernseal
