// The two Python processes of packs that are written in PyTorch: the oracle, and the baseline's
// runner.
#pragma once

#include <memory>
#include <string>

#include "evaluator/device/pytorch_setting.h"
#include "evaluator/device/runner_connection.h"

namespace kernseal {

// Keeps both processes. They start at the first use of either, stay warm, and are replaced if they
// die. They are confined as the setting says, with the backend's GPU. No submitted code ever
// reaches them. The backend must outlive this, and this the connections that it gives. Not
// thread-safe.
class PyTorchProcesses {
 public:
  // Fails with the setting's reason if the worker has no PyTorch.
  using Connection = absl::StatusOr<std::shared_ptr<RunnerConnection>>;

  PyTorchProcesses(Backend& backend, const sandbox::Sandbox& sandbox,
                   const PyTorchSetting& setting);

  Connection Oracle() { return Connect(oracle_); }
  Connection Baseline() { return Connect(baseline_); }

  // As in RunnerPool.
  void Replenish();
  void Quiesce();

 private:
  struct Kept {
    RunnerPool pool;
    std::shared_ptr<RunnerConnection> connection;
  };

  Connection Connect(Kept& kept);

  Backend& backend_;
  const PyTorchSetting setting_;
  bool used_ = false;
  Kept oracle_;
  Kept baseline_;
};

// Has a Python process unmap its tensors and free its memory. One that was left in a turn is
// killed.
void ReleaseTensors(RunnerConnection& connection);

}  // namespace kernseal
