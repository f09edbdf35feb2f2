#include "evaluator/device/pytorch.h"

#include "base/limits.h"
#include "base/text.h"

namespace kernseal {
namespace {

RunnerRecipe PythonRecipe(const Backend& backend, const Installation& installation,
                          const PyTorchSetting& setting, const std::string& module) {
  RunnerRecipe recipe{.start = backend.Recipe().start,
                      .script = installation.PythonCommand(setting.python, module)};
  if (!setting.cache_folder.empty())
    recipe.start.set_cache_folder(fs::absolute(setting.cache_folder / "pytorch"));
  return recipe;
}

}  // namespace

PyTorchSetting FindPyTorch(const Installation& installation, const fs::path& python,
                           const fs::path& cache_folder) {
  const absl::StatusOr<std::string> version =
      python.empty()
          ? Unmet("there is no python3")
          : sandbox::OutputOf(installation.PythonCommand(python, "runner.pytorch_version"),
                              limits::kPythonQueryTime);
  if (version.ok()) return {absl::OkStatus(), python, Printable(*version, 100), cache_folder};
  return {absl::UnimplementedError(
      absl::StrCat("this needs PyTorch, but ", Printable(Message(version.status()), 300),
                   ". Name an interpreter that has it with --python"))};
}

PyTorch::PyTorch(Backend& backend, const sandbox::Sandbox& sandbox, const PyTorchSetting& setting)
    : backend_(backend),
      found_(setting.found),
      oracle_pool_(sandbox, PythonRecipe(backend, sandbox.installation(), setting, "oracle.main")),
      runner_pool_(sandbox, PythonRecipe(backend, sandbox.installation(), setting, "runner.main")) {
}

PyTorch::Process PyTorch::Keep(RunnerPool& pool, std::shared_ptr<RunnerProcess>& process) {
  RETURN_IF_ERROR(found_);
  if (process != nullptr && process->alive() && !process->ended()) return process;
  // Under emulation only admission runs the baseline.
  if (!std::exchange(used_, true) && !backend_.info().target.emulated()) {
    for (RunnerPool* each : pools()) each->StartSpares(1);
  }
  ASSIGN_OR_RETURN(process, RunnerProcess::Start(pool, backend_));
  return process;
}

void ReleaseTensors(RunnerProcess& process) {
  wire::RunnerRequest request;
  request.set_release(true);
  if (process.alive()) {
    process.Ask(request).IgnoreError();
  } else {
    process.Kill();
  }
}

}  // namespace kernseal
