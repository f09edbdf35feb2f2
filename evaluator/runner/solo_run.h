// A GPU runner that performs one list once, by itself, so that a profiler or a sanitizer can watch.
// Neither works with the gate, since both wait for each launch to end.
#pragma once

#include "base/status.h"
#include "sandbox/channel.h"

namespace kernseal {

// The runner's only argument.
inline constexpr char kSoloArgument[] = "--solo";

// What it finds open: a wire::SoloRun, an empty file, and then the case's tensors. Before any step,
// it writes a wire::Bind to that file, with the address and the size of each tensor and scratch.
inline constexpr int kSoloRequestFd = sandbox::kChannelFd + 1;
inline constexpr int kSoloAddressesFd = kSoloRequestFd + 1;
inline constexpr int kSoloFirstTensorFd = kSoloAddressesFd + 1;

// Fails for a fault of the list's too.
absl::Status RunSolo();

}  // namespace kernseal
