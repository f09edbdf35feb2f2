#include "evaluator/device/library_runners.h"

#include <algorithm>
#include <iterator>

namespace kernseal {
namespace {

// Each holds about a gigabyte of the GPU. One is taken while the other starts.
constexpr size_t kSpares = 2;

// It is confined as a native runner is, and may also read the interpreter. Unlike a pack's Python,
// it can neither start a program nor write a file.
RunnerRecipe LibraryRecipe(const Backend& backend, const sandbox::Sandbox& sandbox,
                           const PyTorchSetting& setting) {
  RunnerRecipe recipe = backend.Recipe();
  const bool emulated = backend.info().target.emulated();

  sandbox::Policy& policy = recipe.policy;
  std::ranges::copy(setting.interpreter.readable, std::back_inserter(policy.readable));
  policy.environment = setting.interpreter.environment;
  if (emulated) policy.private_bytes += limits::kPythonMemory;

  recipe.command = sandbox.installation().PythonCommand(setting.python, "runner.library_main");
  recipe.command.emplace_back(emulated ? "cpu" : "gpu");

  recipe.spares = 0;
  recipe.forks = std::make_shared<sandbox::ForkServer>(sandbox, policy, recipe.command);
  return recipe;
}

}  // namespace

LibraryRunners::LibraryRunners(Backend& backend, const sandbox::Sandbox& sandbox,
                               const PyTorchSetting& setting)
    : backend_(backend),
      found_(setting.found),
      pool_(sandbox, LibraryRecipe(backend, sandbox, setting)) {}

void LibraryRunners::Expect() const {
  // Taking a runner tries again, and says what is wrong.
  if (found_.ok()) pool_.recipe().forks->Start().IgnoreError();
}

LibraryRunners::Connection LibraryRunners::New() {
  RETURN_IF_ERROR(found_);
  in_demand_ = true;
  return RunnerConnection::Open(pool_, backend_);
}

LibraryRunners::Connection LibraryRunners::WithoutKernels() {
  if (without_kernels_ == nullptr || !without_kernels_->alive() || without_kernels_->ended()) {
    ASSIGN_OR_RETURN(without_kernels_, New());
  }
  return without_kernels_;
}

void LibraryRunners::Replenish() {
  pool_.Replenish();

  const bool wants_spares = std::exchange(in_demand_, false) && !backend_.info().target.emulated();
  if (wants_spares) pool_.StartSpares(kSpares);
}

}  // namespace kernseal
