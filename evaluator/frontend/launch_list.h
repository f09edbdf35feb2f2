// Checking launch lists, whichever front end made them.
#pragma once

#include <cstdint>
#include <string>

#include "base/status.h"
#include "kernseal/wire/child.pb.h"

namespace kernseal {

inline constexpr int kMaxSteps = 256;
inline constexpr int kMaxScratch = 32;
inline constexpr uint32_t kMaxStreams = 16;
inline constexpr int kMaxTensorMaps = 1024;
// Uploads can be untimed, so this also bounds the scratch that a submission can have set for nothing.
inline constexpr uint64_t kMaxTableBytes = 1 << 20;

// Whether the target could perform a launch of this geometry.
absl::Status CheckGeometry(const wire::Launch& launch, const wire::Target& target);

// Whether the list's scratch is within the target's limit.
absl::Status CheckScratch(const wire::LaunchList& list, const wire::Target& target);

// Checks every index, size and offset of a list that came from a child. Library calls are refused.
absl::Status CheckLaunchList(const wire::LaunchList& list, const wire::Module& module, const wire::Scope& scope,
                             const wire::Target& target);

wire::Fault MakeFault(v1::Outcome outcome, const std::string& message);

// A child's fault with its text made printable. Fails unless its outcome is one of those that the child may give.
absl::StatusOr<wire::Fault> AcceptFault(wire::Fault fault, std::initializer_list<v1::Outcome> allowed);

}  // namespace kernseal
