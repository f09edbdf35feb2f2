// The runner of one side of an evaluation, over a connection to a real process.
#pragma once

#include <memory>

#include "evaluator/device/runner.h"
#include "evaluator/device/runner_connection.h"

namespace kernseal {

// A Runner for a side with this module. A trusted side shares its connection with later
// evaluations; any other is its connection's only owner. The backend must outlive the runner.
std::unique_ptr<Runner> MakeSideRunner(Backend& backend,
                                       std::shared_ptr<RunnerConnection> connection,
                                       ModulePointer module);

// Likewise for a pack's baseline in PyTorch. Its process unmaps the tensors when this is destroyed.
std::unique_ptr<Runner> MakePyTorchBaselineRunner(Backend& backend,
                                                  std::shared_ptr<RunnerConnection> connection);

}  // namespace kernseal
