// The half of a pack's oracle that computes the reference, and compares the outputs with it.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "evaluator/device/oracle_tools.h"
#include "evaluator/launch/fault.h"
#include "evaluator/oracle/pack_routines.h"
#include "evaluator/problem/pieces.h"

namespace kernseal {

// Measures the errors of one case's outputs on the device. Whether they pass is for Assess to say.
//
// All that it is given must outlive it, and `routines` owns its workspace. It fails as the backend
// and PackRoutines do. Not thread-safe.
class OutputComparer {
 public:
  OutputComparer(Backend& backend, const JudgeKernels& kernels, const Problem& problem,
                 const Case& shape, const OracleTensors& tensors, PackRoutines& routines)
      : backend_(backend),
        kernels_(kernels),
        problem_(problem),
        shape_(shape),
        tensors_(tensors),
        routines_(routines),
        outputs_(Outputs(problem)) {}

  // Call it once, before Check.
  absl::Status AllocateWorkspace();

  // As Oracle::CheckOutputs, but it ignores the turn's flaw. Waits for the queue.
  absl::Status Check(const Turn& turn, TurnResult& result);

 private:
  // Of one piece of an output, which begins at the element `first`.
  struct Comparison {
    CompareArguments arguments;
    int64_t first = 0;
  };

  // The two sums of a Report, over a turn's pieces so far.
  struct Drift {
    double upward = 0;
    double outward = 0;
  };

  absl::Status AllocateForOldOutput(size_t output);
  absl::Status CheckPiece(const Turn& turn, bool sampled, int64_t piece, TurnResult& result);

  // What the outputs should be.
  absl::Status ComputeReference(const Turn& turn, bool sampled, int64_t piece) const;
  absl::Status PickRows(const std::string& key, bool sampled) const;
  absl::Status AdoptOldOutputs() const;
  MaybeFault RunChecker() const;

  // What is to be compared with what.
  std::vector<Comparison> Comparisons(const Turn& turn, bool sampled, int64_t piece) const;
  CompareArguments OutputComparison(size_t output, bool sampled, const Piece& piece) const;
  CompareArguments ItemComparison() const;
  CompareArguments ProjectionComparison() const;

  // Measuring, and reading back.
  absl::Status Compare(CompareArguments arguments, size_t report_offset) const;
  absl::Status Fingerprint(const std::string& key) const;
  absl::Status ReadResults(const std::vector<Comparison>& comparisons, TurnResult& result);

  Backend& backend_;
  const JudgeKernels& kernels_;
  const Problem& problem_;
  const Case& shape_;
  const OracleTensors& tensors_;
  PackRoutines& routines_;
  // Indices among the problem's tensors.
  const std::vector<size_t> outputs_;

  // Two doubles for each row of the longest comparison.
  Address sums_ = 0;
  // One float for each column of the first output, if the problem samples rows.
  Address signs_ = 0;
  // All that one turn reads back.
  Address results_ = 0;
  // One for each comparison of the present turn.
  std::vector<Drift> drifts_;
  // A Magnitude for each output, if the old side is the reference.
  std::map<size_t, Address> magnitudes_;
};

}  // namespace kernseal
