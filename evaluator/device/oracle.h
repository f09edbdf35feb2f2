// The seam between a turn and a problem's mathematics.
#pragma once

#include <vector>

#include "evaluator/device/backend.h"

namespace kernseal {

// Where the judge keeps a case's tensors. All are indexed like the problem's tensors.
struct OracleTensors {
  // A private copy for an in-place tensor, and for an input that must not exist while weights are
  // prepared.
  std::vector<Address> inputs;
  // The private copies.
  std::vector<Address> outputs;
  // Copies of the old side's outputs, where it is the reference.
  std::vector<Address> references;
  // Those in which all of these lie.
  std::vector<const Buffer*> buffers;
};

// Serves one case.
class Oracle {
 public:
  virtual ~Oracle() = default;
  // Queues the drawing of the turn's inputs.
  virtual absl::Status Fill(const Turn& turn) = 0;
  // Computes the reference, and sets the result's errors and fingerprint, or its fault.
  virtual absl::Status Check(const Turn& turn, TurnResult& result) = 0;
};

}  // namespace kernseal
