// The runners of launch lists that have library steps.
#pragma once

#include <memory>

#include "evaluator/device/pytorch_setting.h"
#include "evaluator/device/runner_connection.h"

namespace kernseal {

// Each is a confined fork of one process, which has imported PyTorch and never opens the GPU. None
// of them starts before the first is expected. The backend must outlive this, and this the
// connections that it gives. Not thread-safe, but for Expect.
class LibraryRunners {
 public:
  // Fails with the setting's reason if the worker has no PyTorch.
  using Connection = absl::StatusOr<std::shared_ptr<RunnerConnection>>;

  LibraryRunners(Backend& backend, const sandbox::Sandbox& sandbox, const PyTorchSetting& setting);

  // Waits until PyTorch is imported, so that nobody holds the device for that.
  void Expect() const;

  // For submitted kernels. It serves once.
  Connection New();
  // For library steps alone. It stays warm, and is replaced after any fault.
  Connection WithoutKernels();

  // As in RunnerPool.
  void Replenish();
  void Quiesce() { pool_.Quiesce(); }

 private:
  Backend& backend_;
  const absl::Status found_;
  RunnerPool pool_;
  // Whether a runner was taken since the last Replenish.
  bool in_demand_ = false;
  std::shared_ptr<RunnerConnection> without_kernels_;
};

}  // namespace kernseal
