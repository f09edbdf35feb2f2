// What a problem demands of the GPU that judges it.
#pragma once

#include <cstdint>

#include "evaluator/problem/problem.h"
#include "kernseal/v1/verdict.pb.h"

namespace kernseal {

// FAILED_PRECONDITION if the GPU is of a generation that the pack rules out. Emulation runs no
// baseline, and so is never ruled out.
absl::Status CheckMeetsNeed(const Problem& problem, const v1::Device& device);

// The tensors, and the judge's copy of each output. The reference needs more.
int64_t LeastBytes(const Problem& problem, const Case& shape);

}  // namespace kernseal
