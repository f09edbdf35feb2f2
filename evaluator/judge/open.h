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

struct EvaluatorOptions {
  Installation installation = Installation::OfThisProgram();
  // Empty to emulate.
  std::string gpu_uuid;
  // For compiled trusted code. Empty for none.
  fs::path cache_folder;
  // Files and folders that no child may be able to read, beside the shipped packs.
  std::vector<fs::path> secrets;
  std::vector<std::string> header_folders;
  // For Triton and PyTorch. Empty for none.
  fs::path python;
  bool allow_unconfined = false;
  bool allow_pageable_access = false;
};

// The seams of an evaluator, each tested on this machine and ready for use.
struct EvaluatorParts {
  sandbox::Sandbox sandbox;
  std::unique_ptr<FrontEnd> front_end;
  std::unique_ptr<Backend> backend;
  ModulePointer judge_kernels;
  PyTorchSetting pytorch;
};

absl::StatusOr<EvaluatorParts> OpenParts(const EvaluatorOptions& options);
absl::StatusOr<std::unique_ptr<Evaluator>> OpenEvaluator(const EvaluatorOptions& options);

}  // namespace kernseal
