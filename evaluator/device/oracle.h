// The seam between a turn and a problem's mathematics.
#pragma once

#include <vector>

#include "evaluator/device/backend.h"

namespace kernseal {

// Where the judge keeps a case's tensors. Both are indexed like the problem's tensors.
struct OracleTensors {
  // An in-place tensor's is a private copy, which the turn leaves as it was.
  std::vector<Address> inputs;
  // The private copies.
  std::vector<Address> outputs;
};

// Serves one case.
class Oracle {
 public:
  virtual ~Oracle() = default;
  // Queues the drawing of the turn's inputs.
  virtual absl::Status Fill(const Turn& turn) = 0;
  // Computes the reference, and sets the result's errors and fingerprint.
  virtual absl::Status Check(const Turn& turn, TurnResult& result) = 0;
};

}  // namespace kernseal
