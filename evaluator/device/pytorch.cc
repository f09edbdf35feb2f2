#include "evaluator/device/pytorch.h"

#include <algorithm>
#include <iterator>

namespace kernseal {
namespace {

RunnerPool PoolOf(const std::string& module, const Backend& backend,
                  const sandbox::Sandbox& sandbox, const PyTorchSetting& setting) {
  const RunnerRecipe native = backend.Recipe();
  RunnerRecipe recipe{
      .command = sandbox.installation().PythonCommand(setting.python, module),
      .start = native.start,
      .is_python = true,
      .policy = setting.policy,
      .card = native.card,
  };

  // It reaches the GPU as any runner does.
  std::ranges::copy(native.policy.readable, std::back_inserter(recipe.policy.readable));
  std::ranges::copy(native.policy.devices, std::back_inserter(recipe.policy.devices));
  return {sandbox, std::move(recipe)};
}

}  // namespace

PyTorchProcesses::PyTorchProcesses(Backend& backend, const sandbox::Sandbox& sandbox,
                                   const PyTorchSetting& setting)
    : backend_(backend),
      setting_(setting),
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
  RETURN_IF_ERROR(setting_.found);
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
