// The oracle of a pack whose parts are CUDA or PyTorch.
#pragma once

#include <memory>

#include "evaluator/device/oracle_tools.h"

namespace kernseal {

// An OracleMaker. It loads the pack's code for the case, and allocates the tensors that code needs.
absl::StatusOr<std::unique_ptr<Oracle>> MakePackOracle(const OracleTools& tools,
                                                       const Problem& problem,
                                                       const CompiledCase& compiled,
                                                       OracleTensors tensors);

}  // namespace kernseal
