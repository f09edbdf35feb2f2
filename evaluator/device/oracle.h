// The seam between a turn and a problem's mathematics.
#pragma once

#include <memory>

#include "evaluator/device/turn.h"
#include "evaluator/problem/problem.h"

namespace kernseal {

using ModulePointer = std::shared_ptr<const wire::Module>;

// One part of a pack, such as its reference: a module with its launch list for one case.
struct Routine {
  ModulePointer module;
  wire::LaunchList list;
};

// A case with the pack's own code for it. A part that the pack lacks has no module.
struct CompiledCase {
  Case shape;
  Routine generator;
  Routine reference;
  Routine checker;
  Routine variants;
  // Set only where some turns check a sample of the rows.
  Routine sampled_reference;
  Routine projection;
};

// Draws the inputs of one case, and checks a copy of its outputs that no runner can reach. It must
// be destroyed before that case's tensors. Not thread-safe.
class Oracle {
 public:
  virtual ~Oracle() = default;

  // Queues the drawing of the turn's inputs.
  virtual absl::Status DrawInputs(const Turn& turn) = 0;

  // Computes the reference, and compares the private copy of the outputs with it. Sets the result's
  // `check`, or one of its faults for outputs that cannot be compared.
  virtual absl::Status CheckOutputs(const Turn& turn, TurnResult& result) = 0;
};

}  // namespace kernseal
