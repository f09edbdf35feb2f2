// What a worker establishes about its GPU before it serves.
#pragma once

#include <functional>

#include "evaluator/cuda/driver.h"
#include "evaluator/device/judge_kernels.h"

namespace kernseal {

// The kernels of gpu.cu.
std::vector<std::string> GpuKernelNames();

// All that the driver can tell. Refuses a GPU on which the protocol would not hold.
absl::StatusOr<DeviceInfo> DescribeGpu(const cuda::Context& context, bool allow_pageable_access);

// Queues `work`, waits, and gives the microseconds that it took on the GPU.
using Stopwatch = std::function<absl::StatusOr<double>(const std::function<absl::Status()>& work)>;

// Tests the timer and the flush, and measures the ceilings.
absl::Status SurveyGpu(Backend& backend, const JudgeKernels& kernels, const Stopwatch& stopwatch,
                       Capabilities& capabilities);

}  // namespace kernseal
