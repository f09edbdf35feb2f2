// Reduces a kernel's counters to what its author can act on.
#pragma once

#include <string>

#include "evaluator/inspector/counters.h"

namespace kernseal {

// The sections of Nsight Compute that have the counters which Summarize reads.
inline constexpr const char* kProfilerSections[] = {
    "SpeedOfLight", "ComputeWorkloadAnalysis", "MemoryWorkloadAnalysis", "LaunchStats",
    "Occupancy",    "SchedulerStats",          "WarpStateStats",         "SourceCounters"};

// The profile lacks only the name of its case.
v1::KernelProfile Summarize(const KernelCounters& counters, const wire::Kernel& kernel);

// A few sentences, for a person or a model.
std::string DescribeProfile(const v1::KernelProfile& profile);

}  // namespace kernseal
