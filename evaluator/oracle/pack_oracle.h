// The oracle of a pack whose parts are CUDA or PyTorch.
#pragma once

#include <memory>

#include "evaluator/device/judge_kernels.h"
#include "evaluator/device/oracle.h"
#include "evaluator/oracle/pack_routines.h"

namespace kernseal {

// All that is passed by reference must outlive the oracle.
absl::StatusOr<std::unique_ptr<Oracle>> MakePackOracle(const JudgeTools& tools,
                                                       const Problem& problem,
                                                       const PreparedCase& prepared,
                                                       OracleTensors tensors);

}  // namespace kernseal
