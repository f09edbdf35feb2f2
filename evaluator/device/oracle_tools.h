// What a real device lends to the oracle of each case.
#pragma once

#include <memory>
#include <vector>

#include "evaluator/device/judge_kernels.h"
#include "evaluator/device/library_cache.h"
#include "evaluator/device/pytorch.h"

namespace kernseal {

// The device owns all of these, and they outlive every oracle.
struct OracleTools {
  Backend& backend;
  const JudgeKernels& kernels;
  LibraryCache& libraries;
  PyTorchProcesses& pytorch;
};

// Where the judge keeps a case's tensors. The first four are indexed like the problem's tensors,
// with 0 where one does not apply.
struct OracleTensors {
  // Where inputs are drawn. For one that is held back from the runners, that is a private copy.
  std::vector<Address> inputs;
  // The values of those that are given, and not drawn.
  std::vector<Address> given;
  // The private copies of the outputs.
  std::vector<Address> outputs;
  // Copies of the old side's outputs, where it is the reference.
  std::vector<Address> references;
  // Those in which all of these lie.
  std::vector<const Buffer*> buffers;
};

// Makes the oracle of a case. The problem and the case outlive it.
using OracleMaker = absl::StatusOr<std::unique_ptr<Oracle>> (*)(const OracleTools& tools,
                                                                const Problem& problem,
                                                                const CompiledCase& compiled,
                                                                OracleTensors tensors);

// For the tensors that no runner gets.
inline Sharing PrivateSharing(const Problem& problem) {
  return HasPyTorchOracle(problem) ? Sharing::kOracle : Sharing::kPrivate;
}

}  // namespace kernseal
