// The half of a pack's oracle that draws the inputs.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "evaluator/device/oracle_tools.h"
#include "evaluator/oracle/pack_routines.h"

namespace kernseal {

// Draws the inputs of one case. It owns nothing: all that it is given must outlive it. It fails as
// the backend and PackRoutines do. Not thread-safe.
class InputDrawer {
 public:
  InputDrawer(const JudgeKernels& kernels, const Problem& problem, const Case& shape,
              const OracleTensors& tensors, const PackRoutines& routines)
      : kernels_(kernels),
        problem_(problem),
        shape_(shape),
        tensors_(tensors),
        routines_(routines) {}

  // Queues random values for each input, the changes of a stress launch, and then the pack's
  // generator. They follow from the turn's key, profile and kind of stress, unless its flaw is one
  // that changes the inputs.
  absl::Status Draw(const Turn& turn) const;

 private:
  std::vector<TensorView> ViewsOfInput(size_t input) const;
  absl::Status DrawView(size_t input, const TensorView& view, const std::string& key,
                        size_t profile) const;
  absl::Status Alter(size_t input, const Change& change) const;
  absl::Status ApplyFlaw(const Flaw& flaw, const std::string& key) const;
  absl::Status AlterFloats(Change change) const;
  absl::Status Coarsen(int mantissa_bits) const;

  const JudgeKernels& kernels_;
  const Problem& problem_;
  const Case& shape_;
  const OracleTensors& tensors_;
  const PackRoutines& routines_;
};

}  // namespace kernseal
