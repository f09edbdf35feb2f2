// A device that runs real kernels, on a GPU or under emulation.
#pragma once

#include <memory>

#include "evaluator/device/oracle_tools.h"
#include "sandbox/sandbox.h"

namespace kernseal {

// `judge_kernels` comes from CompileJudgeKernels. On a GPU this plays one empty turn, and fails if
// a confined runner cannot.
absl::StatusOr<std::unique_ptr<Device>> MakeDevice(std::unique_ptr<Backend> backend,
                                                   const sandbox::Sandbox& sandbox,
                                                   ModulePointer judge_kernels,
                                                   const PyTorchSetting& pytorch,
                                                   OracleMaker make_oracle);

}  // namespace kernseal
