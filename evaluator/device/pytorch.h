// The two Python processes of packs that are written in PyTorch: the oracle, and the baseline's
// runner.
#pragma once

#include <memory>
#include <string>

#include "evaluator/device/runner_process.h"

namespace kernseal {

struct PyTorchSetting {
  // An interpreter that has PyTorch, and its version; or why there is none.
  absl::Status found = absl::UnimplementedError("there is no Python");
  fs::path python;
  std::string version;
  fs::path cache_folder;
};

// Asks the interpreter, which does not import PyTorch for that.
PyTorchSetting FindPyTorch(const Installation& installation, const fs::path& python,
                           const fs::path& cache_folder);

// Both processes start at the first use of either, and stay warm. They are not confined: a pack's
// author is trusted, and no submitted code ever reaches them. Not thread-safe.
class PyTorch {
 public:
  using Process = absl::StatusOr<std::shared_ptr<RunnerProcess>>;

  PyTorch(Backend& backend, const sandbox::Sandbox& sandbox, const PyTorchSetting& setting);

  Process Oracle() { return Keep(oracle_pool_, oracle_); }
  Process Runner() { return Keep(runner_pool_, runner_); }
  std::array<RunnerPool*, 2> pools() { return {&oracle_pool_, &runner_pool_}; }

 private:
  Process Keep(RunnerPool& pool, std::shared_ptr<RunnerProcess>& process);

  Backend& backend_;
  const absl::Status found_;
  RunnerPool oracle_pool_;
  RunnerPool runner_pool_;
  bool used_ = false;
  std::shared_ptr<RunnerProcess> oracle_;
  std::shared_ptr<RunnerProcess> runner_;
};

// Has a Python process unmap its tensors and free its memory. One that was left in a turn is
// killed.
void ReleaseTensors(RunnerProcess& process);

}  // namespace kernseal
