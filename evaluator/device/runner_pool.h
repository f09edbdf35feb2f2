// The processes of one kind of runner, before and after their use.
#pragma once

#include <deque>
#include <future>
#include <memory>
#include <vector>

#include "evaluator/device/runner_recipe.h"
#include "sandbox/sandbox.h"

namespace kernseal {

// Starts runners ahead of need, and ends them off the judge's thread. Both disturb a GPU, so
// neither may overlap a timed turn: see Quiesce. Destroying the pool ends all that it holds. Not
// thread-safe.
class RunnerPool {
 public:
  using Started = absl::StatusOr<std::unique_ptr<sandbox::Child>>;

  RunnerPool(sandbox::Sandbox sandbox, RunnerRecipe recipe)
      : sandbox_(std::move(sandbox)), recipe_(std::move(recipe)) {}

  const RunnerRecipe& recipe() const { return recipe_; }

  // A runner that has answered its first request: a spare, or else a new one.
  Started Take();
  // The child must be idle or dead. The next Replenish ends it.
  void Retire(std::unique_ptr<sandbox::Child> child) { retired_.push_back(std::move(child)); }

  // Begins to start the recipe's spares, and to end the retired runners.
  void Replenish();
  // Begins to start runners until there are `count` spares.
  void StartSpares(size_t count);

  // Waits until no runner is starting or ending.
  void Quiesce();
  // Whether a runner has been starting or ending since the last Quiesce.
  bool disturbing() const { return disturbing_; }

 private:
  Started Start() const;

  const sandbox::Sandbox sandbox_;
  const RunnerRecipe recipe_;
  std::vector<std::unique_ptr<sandbox::Child>> retired_;
  std::deque<std::future<Started>> spares_;
  std::deque<std::future<void>> endings_;
  bool disturbing_ = false;
};

}  // namespace kernseal
