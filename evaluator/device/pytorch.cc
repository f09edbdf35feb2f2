#include "evaluator/device/pytorch.h"

#include "base/limits.h"
#include "base/text.h"

namespace kernseal {
namespace {

RunnerPool PoolOf(const std::string& module, const Backend& backend,
                  const sandbox::Sandbox& sandbox, const PyTorchSetting& setting) {
  RunnerRecipe recipe{
      .command = sandbox.installation().PythonCommand(setting.python, module),
      .start = backend.Recipe().start,
      .is_python = true,
      .is_unconfined = true,
  };
  if (!setting.cache_folder.empty()) {
    recipe.start.set_cache_folder(fs::absolute(setting.cache_folder / "pytorch"));
  }

  return {sandbox, std::move(recipe)};
}

absl::StatusOr<std::string> AskVersion(const Installation& installation, const fs::path& python) {
  if (python.empty()) return Unmet("there is no python3");

  const auto command = installation.PythonCommand(python, "runner.pytorch_version");
  return sandbox::OutputOf(command, limits::kPythonQueryTime);
}

}  // namespace

PyTorchSetting FindPyTorch(const Installation& installation, const fs::path& python,
                           const fs::path& cache_folder) {
  const absl::StatusOr<std::string> version = AskVersion(installation, python);
  if (version.ok()) return {absl::OkStatus(), python, Printable(*version, 100), cache_folder};

  const std::string cause = Printable(Message(version.status()), 300);
  return {absl::UnimplementedError(absl::StrCat(
      "this needs PyTorch, but ", cause, ". Name an interpreter that has it with --python"))};
}

PyTorchProcesses::PyTorchProcesses(Backend& backend, const sandbox::Sandbox& sandbox,
                                   const PyTorchSetting& setting)
    : backend_(backend),
      found_(setting.found),
      oracle_{PoolOf("oracle.main", backend, sandbox, setting)},
      baseline_{PoolOf("runner.main", backend, sandbox, setting)} {}

void PyTorchProcesses::Replenish() {
  oracle_.pool.Replenish();
  baseline_.pool.Replenish();
}

void PyTorchProcesses::Quiesce() {
  oracle_.pool.Quiesce();
  baseline_.pool.Quiesce();
}

PyTorchProcesses::Connection PyTorchProcesses::Connect(Kept& kept) {
  RETURN_IF_ERROR(found_);
  std::shared_ptr<RunnerConnection>& connection = kept.connection;
  if (connection != nullptr && connection->alive() && !connection->ended()) return connection;

  // Importing PyTorch takes seconds, so both do it side by side. Under emulation only admission
  // runs the baseline.
  if (!used_ && !backend_.info().target.emulated()) {
    oracle_.pool.StartSpares(1);
    baseline_.pool.StartSpares(1);
  }
  used_ = true;

  ASSIGN_OR_RETURN(connection, RunnerConnection::Open(kept.pool, backend_));
  return connection;
}

void ReleaseTensors(RunnerConnection& connection) {
  if (!connection.alive()) {
    connection.Kill();
    return;
  }

  wire::RunnerRequest request;
  request.set_release(true);
  connection.Ask(request).IgnoreError();
}

}  // namespace kernseal
