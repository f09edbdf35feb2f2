#include "evaluator/judge/open.h"

#include <future>
#include <utility>

#include "evaluator/device/backend_device.h"
#include "evaluator/device/cpu_backend.h"
#include "evaluator/device/gpu_backend.h"
#include "evaluator/frontend/registry.h"
#include "evaluator/oracle/pack_oracle.h"

namespace kernseal {
namespace {

absl::StatusOr<sandbox::Sandbox> OpenSandbox(const EvaluatorOptions& options) {
  std::vector<fs::path> secrets = options.secrets;
  secrets.push_back(options.installation.Data("kernels"));
  return sandbox::Sandbox::Strongest(options.installation, secrets, options.allow_unconfined);
}

// Sets the backend of `parts`. If that is a GPU's, which is yet to be started, gives it too, and
// otherwise null.
absl::StatusOr<GpuBackend*> AddBackend(const EvaluatorOptions& options, const Toolkit& toolkit,
                                       EvaluatorParts& parts) {
  GpuBackend* gpu = nullptr;
  if (options.gpu_uuid.empty()) {
    parts.backend = MakeCpuBackend(parts.sandbox, toolkit);
    return gpu;
  }

  const bool allow_pageable = options.allow_pageable_access;
  ASSIGN_OR_RETURN(std::unique_ptr<GpuBackend> opened,
                   GpuBackend::Open(options.gpu_uuid, parts.sandbox, toolkit, allow_pageable));
  gpu = opened.get();
  parts.backend = std::move(opened);
  return gpu;
}

// The backend must have started.
absl::StatusOr<Inspector> MakeInspector(const EvaluatorOptions& options, const Toolkit& toolkit,
                                        const EvaluatorParts& parts) {
  if (!options.allow_inspection) {
    return Unmet("this server is shared, and its worker was started without --allow-inspection");
  }
  return Inspector(parts.sandbox, parts.backend->Recipe(), toolkit);
}

}  // namespace

absl::StatusOr<EvaluatorParts> OpenParts(const EvaluatorOptions& options) {
  sandbox::RaiseDescriptorLimit();

  // Nothing below needs the answer, so Python gives it meanwhile.
  auto finding_pytorch = std::async(std::launch::async, [&] {
    const fs::path cache_folder = options.keeps_python_files ? options.cache_folder : fs::path();
    return FindPyTorch(options.installation, options.python, cache_folder);
  });

  ASSIGN_OR_RETURN(const Toolkit toolkit, FindToolkit());
  ASSIGN_OR_RETURN(sandbox::Sandbox sandbox, OpenSandbox(options));
  EvaluatorParts parts{std::move(sandbox)};
  ASSIGN_OR_RETURN(GpuBackend* const gpu, AddBackend(options, toolkit, parts));

  const FrontEndSetting setting{.sandbox = parts.sandbox,
                                .toolkit = toolkit,
                                .target = parts.backend->info().target,
                                .cache_folder = options.cache_folder,
                                .header_folders = options.header_folders,
                                .python = options.python};
  ASSIGN_OR_RETURN(parts.front_end, MakeFrontEnd(setting));
  parts.make_front_end = [setting](const wire::Target& target) {
    FrontEndSetting other = setting;
    other.target = target;
    return MakeFrontEnd(other);
  };

  // The judge's kernels compile while the GPU is tested.
  auto compiling = std::async(std::launch::async, [&] {
    return CompileJudgeKernels(*parts.front_end, options.installation);
  });
  if (gpu != nullptr) RETURN_IF_ERROR(gpu->Start(*parts.front_end));

  ASSIGN_OR_RETURN(parts.judge_kernels, compiling.get());
  if (gpu != nullptr) parts.inspector = MakeInspector(options, toolkit, parts);
  parts.pytorch = finding_pytorch.get();
  return parts;
}

absl::StatusOr<std::unique_ptr<Evaluator>> Assemble(EvaluatorParts parts) {
  ASSIGN_OR_RETURN(auto device, MakeDevice(std::move(parts.backend), parts.sandbox,
                                           parts.judge_kernels, parts.pytorch, MakePackOracle));
  return std::make_unique<Evaluator>(std::move(parts.front_end), std::move(device),
                                     std::move(parts.make_front_end), std::move(parts.inspector));
}

absl::StatusOr<std::unique_ptr<Evaluator>> OpenEvaluator(const EvaluatorOptions& options) {
  return RetryIfDisturbed([&]() -> absl::StatusOr<std::unique_ptr<Evaluator>> {
    ASSIGN_OR_RETURN(EvaluatorParts parts, OpenParts(options));
    return Assemble(std::move(parts));
  });
}

}  // namespace kernseal
