// The parts of a verdict that several of the judge's files write.
#pragma once

#include <string>

#include "evaluator/device/device.h"
#include "evaluator/judge/compile.h"
#include "evaluator/judge/flow.h"
#include "evaluator/stats/paired.h"

namespace kernseal {

// A verdict that names the problem, the device and the seed, and has no outcome yet.
v1::Verdict BlankVerdict(const Problem& problem, const DeviceInfo& device, const std::string& seed);

// Its digests, its compiler and its options, as far as it was built.
void DescribeBinary(const Build& build, v1::Binary& binary);

// What a failure of kernseal or its machine ends in. It blames nobody.
wire::Fault FaultOfOurs(const absl::Status& status);

// Sets the outcome and the feedback, and always gives kStop. `side` is empty if no side is to
// blame.
Flow StopWith(const wire::Fault& fault, const std::string& side, v1::Verdict& verdict);

// Describes each side's binary, and stops if a side was refused.
Flow DescribeBinaries(const CompiledEvaluation& compiled, v1::Verdict& verdict);

v1::Interval IntervalOf(const stats::Estimate& speedup);

}  // namespace kernseal
