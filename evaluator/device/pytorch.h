// The two Python processes of packs that are written in PyTorch: the oracle, and the baseline's
// runner.
#pragma once

#include <memory>
#include <string>

#include "evaluator/device/runner_connection.h"

namespace kernseal {

// The worker's PyTorch, as FindPyTorch gives it.
struct PyTorchSetting {
  // Whether there is one, or why not. The rest is set only if there is.
  absl::Status found = absl::UnimplementedError("there is no Python");
  fs::path python;
  std::string version;
  // Where torch.compile keeps its work. Empty for its own default.
  fs::path cache_folder;
};

// Asks the interpreter, which does not import PyTorch for that. `python` may be empty.
PyTorchSetting FindPyTorch(const Installation& installation, const fs::path& python,
                           const fs::path& cache_folder);

// Keeps both processes. They start at the first use of either, stay warm, and are replaced if they
// die. They are not confined: a pack's author is trusted, and no submitted code ever reaches them.
// The backend must outlive this, and this the connections that it gives. Not thread-safe.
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
  const absl::Status found_;
  bool used_ = false;
  Kept oracle_;
  Kept baseline_;
};

// Has a Python process unmap its tensors and free its memory. One that was left in a turn is
// killed.
void ReleaseTensors(RunnerConnection& connection);

}  // namespace kernseal
