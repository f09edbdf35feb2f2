// Machines whose GPU cannot be judged on. Each failure says what to do instead.
#pragma once

#include <string>

#include "base/file.h"
#include "base/status.h"

namespace kernseal {

// NVIDIA's driver has this one node for the machine, beside one for each GPU.
inline constexpr char kControlNode[] = "/dev/nvidiactl";

// Fails under WSL2. `root` is that of the file system.
absl::Status CheckHasLinuxDriver(const fs::path& root = "/");

// Fails for a MIG instance, which the driver names after its GPU and its slice.
absl::Status CheckIsWholeGpu(const std::string& name);

}  // namespace kernseal
