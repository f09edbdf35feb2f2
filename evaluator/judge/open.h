// Puts an evaluator together from this machine's sandbox, toolkit and device.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "evaluator/device/judge_kernels.h"
#include "evaluator/device/pytorch.h"
#include "evaluator/judge/evaluator.h"
#include "sandbox/sandbox.h"

namespace kernseal {

// What the operator has chosen. The defaults emulate, with no cache and no Python.
struct EvaluatorOptions {
  Installation installation = Installation::OfThisProgram();
  // Empty to emulate.
  std::string gpu_uuid;
  // For compiled trusted code. Empty for none.
  fs::path cache_folder;
  // Files and folders that no child may be able to read, beside the shipped packs.
  std::vector<fs::path> secrets;
  // Headers that submissions may include, such as CUTLASS's.
  std::vector<std::string> header_folders;
  // For Triton and PyTorch. Empty for none.
  fs::path python;

  // What a pack's Python writes goes to the cache, and so reaches later evaluators.
  bool keeps_python_files = true;

  // Go on even if no sandbox works on this machine.
  bool allow_unconfined = false;
  // Go on even if the GPU can address a runner's ordinary memory.
  bool allow_pageable_access = false;
  // Let submitters ask for the profiler and the sanitizer.
  bool allow_inspection = false;
};

// The seams of an evaluator, each tested on this machine and ready for use. It owns them all.
struct EvaluatorParts {
  sandbox::Sandbox sandbox;
  std::unique_ptr<FrontEnd> front_end;
  FrontEndMaker make_front_end;
  std::unique_ptr<Backend> backend;
  ModulePointer judge_kernels;
  PyTorchSetting pytorch;
  // Or why there is none.
  absl::StatusOr<Inspector> inspector = Unmet("it needs a GPU");
};

// For a caller that puts the parts together itself. It compiles the judge's kernels and tests any
// GPU, for which it may wait. A lack of PyTorch is no failure: `pytorch` has the reason.
absl::StatusOr<EvaluatorParts> OpenParts(const EvaluatorOptions& options);

// Puts the parts together, with the oracle of packs.
absl::StatusOr<std::unique_ptr<Evaluator>> Assemble(EvaluatorParts parts);

// Both of the above.
absl::StatusOr<std::unique_ptr<Evaluator>> OpenEvaluator(const EvaluatorOptions& options);

}  // namespace kernseal
