#include "evaluator/device/pytorch.h"

#include "base/text.h"

namespace kernseal {
namespace {

RunnerRecipe PythonRecipe(const Backend& backend, const Installation& installation, const PyTorchSetting& setting) {
  RunnerRecipe recipe{
      .program = setting.python, .start = backend.Recipe().start, .script = PyTorchScript(installation)};
  if (!setting.cache_folder.empty()) recipe.start.set_cache_folder(fs::absolute(setting.cache_folder / "pytorch"));
  return recipe;
}

}  // namespace

fs::path PyTorchScript(const Installation& installation) { return installation.Data("pytorch") / "main.py"; }

PyTorchSetting FindPyTorch(const Installation& installation, const fs::path& python, const fs::path& cache_folder) {
  const absl::StatusOr<std::string> version =
      python.empty() ? Unmet("there is no python3")
                     : sandbox::OutputOf({python, "-I", PyTorchScript(installation), "version"}, absl::Seconds(60));
  if (version.ok()) return {absl::OkStatus(), python, Printable(*version, 100), cache_folder};
  return {absl::UnimplementedError(absl::StrCat("this needs PyTorch, but ", Printable(Message(version.status()), 300),
                                                ". Name an interpreter that has it with --python"))};
}

PyTorch::PyTorch(Backend& backend, const sandbox::Sandbox& sandbox, const PyTorchSetting& setting)
    : backend_(backend),
      found_(setting.found),
      pool_(sandbox, PythonRecipe(backend, sandbox.installation(), setting)) {}

PyTorch::Process PyTorch::Keep(std::shared_ptr<RunnerProcess>& process) {
  RETURN_IF_ERROR(found_);
  if (process != nullptr && process->alive() && !process->ended()) return process;
  // Under emulation only admission runs the baseline.
  if (!std::exchange(used_, true) && !backend_.info().target.emulated()) pool_.StartSpares(2);
  ASSIGN_OR_RETURN(process, RunnerProcess::Start(pool_, backend_));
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
