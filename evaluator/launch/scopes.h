// The names in the plans of a pack's own kernels, and in a submission's.
#pragma once

#include "evaluator/problem/problem.h"
#include "kernseal/wire/child.pb.h"

namespace kernseal {

enum class PackKernel : uint8_t {
  kGenerator,
  kReference,
  kSampledReference,
  kChecker,
  kProjection
};

wire::Scope SubmissionScope(const Problem& problem, const Case& shape);
wire::Scope PackScope(const Problem& problem, const Case& shape, PackKernel kernel);

// Whether some turns of the case check only a sample of the rows.
bool IsSampled(const Problem& problem, const Case& shape);

}  // namespace kernseal
