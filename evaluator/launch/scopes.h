// The names in the plans of a pack's own kernels, and in a submission's.
//
// A scope is one case as that code sees it. Launch lists number tensors in their scope's order.
#pragma once

#include <cstdint>

#include "evaluator/problem/problem.h"
#include "kernseal/wire/child.pb.h"

namespace kernseal {

// The jobs that a pack's own kernels can have. docs/problems.md gives the names that each sees.
enum class PackKernel : uint8_t {
  kGenerator,
  kReference,
  kSampledReference,
  kChecker,
  kProjection,
  kVariant
};

// The case's numbers, and the problem's tensors in their order. Only outputs are writable.
wire::Scope SubmissionScope(const Problem& problem, const Case& shape);

// The case's numbers and its inputs, which only the generator may write. After the inputs come the
// oracle's tensors that this kernel reads or writes.
wire::Scope PackScope(const Problem& problem, const Case& shape, PackKernel kernel);

// Whether the reference is asked for one piece of the outputs at a time, and has room for only one.
bool WritesPieces(const Problem& problem, const Case& shape);

// Whether some turns of the case check only a sample of the rows.
bool IsSampled(const Problem& problem, const Case& shape);

}  // namespace kernseal
