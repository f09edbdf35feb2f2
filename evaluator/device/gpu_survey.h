// What a worker establishes about its GPU before it serves.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "evaluator/cuda/driver.h"
#include "evaluator/device/judge_kernels.h"

namespace kernseal {

// The kernels of gpu.cu, as the compiler is to be given their names.
std::vector<std::string> GpuKernelNames();

// All that the driver can tell. FAILED_PRECONDITION for a GPU on which the protocol would not hold.
// With `allow_pageable_access`, kernels' access to host memory is only a caveat in the description.
absl::StatusOr<DeviceInfo> DescribeGpu(const cuda::Context& context, bool allow_pageable_access);

// Queues `work`, waits, and gives the microseconds that it took on the GPU.
using Stopwatch = std::function<absl::StatusOr<double>(const std::function<absl::Status()>& work)>;

// Tests the timer and the flush, and measures the ceilings. `kernels` are those of gpu.cu, and
// `capabilities` those from DescribeGpu, to which it adds. FAILED_PRECONDITION if a test fails.
absl::Status SurveyGpu(Backend& backend, const JudgeKernels& kernels, const Stopwatch& stopwatch,
                       Capabilities& capabilities);

}  // namespace kernseal
