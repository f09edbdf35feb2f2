// What each kind of stress does to one input. stress.h chooses the inputs and the kinds.
#pragma once

#include "base/crypto.h"
#include "evaluator/problem/stress.h"

namespace kernseal {

// One input of one launch, while its changes are planned.
struct ChangedInput {
  const Tensor& tensor;
  // Among the problem's tensors.
  size_t index;
  const Extent& extent;
  // The typical size of its values, after the changes so far.
  double size;
};

// Adds one change to the plan, in proportion to the input's size.
void PlanChange(Stress kind, ChangedInput& input, Random& random, StressPlan& plan);

}  // namespace kernseal
