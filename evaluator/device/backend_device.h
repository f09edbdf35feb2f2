// A device that runs real kernels, on a GPU or under emulation.
#pragma once

#include <memory>

#include "evaluator/device/judge_kernels.h"
#include "evaluator/device/pytorch.h"
#include "sandbox/sandbox.h"

namespace kernseal {

// `judge_kernels` comes from CompileJudgeKernels.
absl::StatusOr<std::unique_ptr<Device>> MakeDevice(std::unique_ptr<Backend> backend,
                                                   const sandbox::Sandbox& sandbox,
                                                   ModulePointer judge_kernels,
                                                   const PyTorchSetting& pytorch);

}  // namespace kernseal
