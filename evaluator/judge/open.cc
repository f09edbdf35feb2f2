#include "evaluator/judge/open.h"

#include <future>

#include "evaluator/device/backend_device.h"
#include "evaluator/device/cpu_backend.h"
#include "evaluator/device/gpu_backend.h"
#include "evaluator/frontend/registry.h"
#include "evaluator/oracle/pack_oracle.h"

namespace kernseal {

absl::StatusOr<EvaluatorParts> OpenParts(const EvaluatorOptions& options) {
  auto finding = std::async(std::launch::async, [&] {
    return FindPyTorch(options.installation, options.python, options.cache_folder);
  });
  std::vector<fs::path> secrets = options.secrets;
  secrets.push_back(options.installation.Data("kernels"));
  ASSIGN_OR_RETURN(const Toolkit toolkit, FindToolkit());
  ASSIGN_OR_RETURN(
      sandbox::Sandbox sandbox,
      sandbox::Sandbox::Strongest(options.installation, secrets, options.allow_unconfined));
  EvaluatorParts parts{std::move(sandbox)};
  GpuBackend* gpu = nullptr;
  if (options.gpu_uuid.empty()) {
    parts.backend = MakeCpuBackend(parts.sandbox, toolkit);
  } else {
    ASSIGN_OR_RETURN(auto opened, GpuBackend::Open(options.gpu_uuid, parts.sandbox, toolkit,
                                                   options.allow_pageable_access));
    gpu = opened.get();
    parts.backend = std::move(opened);
  }
  ASSIGN_OR_RETURN(parts.front_end,
                   MakeFrontEnd({parts.sandbox, toolkit, parts.backend->info().target,
                                 options.cache_folder, options.header_folders, options.python}));
  auto compiling = std::async(std::launch::async, [&] {
    return CompileJudgeKernels(*parts.front_end, options.installation);
  });
  if (gpu != nullptr) RETURN_IF_ERROR(gpu->Start(*parts.front_end));
  ASSIGN_OR_RETURN(parts.judge_kernels, compiling.get());
  parts.pytorch = finding.get();
  return parts;
}

absl::StatusOr<std::unique_ptr<Evaluator>> OpenEvaluator(const EvaluatorOptions& options) {
  ASSIGN_OR_RETURN(EvaluatorParts parts, OpenParts(options));
  ASSIGN_OR_RETURN(auto device, MakeDevice(std::move(parts.backend), parts.sandbox,
                                           parts.judge_kernels, parts.pytorch, MakePackOracle));
  return std::make_unique<Evaluator>(std::move(parts.front_end), std::move(device));
}

}  // namespace kernseal
