// The executor for emulation. Submitted code runs natively in its process, so the judge believes
// nothing that it says.
#pragma once

#include <memory>

#include "evaluator/runner/library_host.h"

namespace kernseal {

// Only a library runner has a host, which must outlive the executor.
std::unique_ptr<Executor> MakeCpuExecutor(LibraryHost* host = nullptr);

}  // namespace kernseal
