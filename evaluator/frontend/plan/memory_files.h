// NVRTC writes files to make or use a precompiled header, and the front end may create none. So
// this program has its own fopen and remove, which put descriptors from the parent in their place.
#pragma once

#include "sandbox/channel.h"

namespace kernseal {

// Where a new precompiled header goes. NVRTC insists that this path names a regular file.
inline constexpr char kPrecompiledOutput[] = "/proc/self/fd/4";
inline constexpr int kPrecompiledOutputFd = sandbox::kChannelFd + 1;

// The front end's TMPDIR, which does not exist. Any file that is opened in it for writing is this
// descriptor.
inline constexpr char kTemporaryFolder[] = "/kernseal-memory";
inline constexpr int kTemporaryFd = sandbox::kChannelFd + 2;

}  // namespace kernseal
