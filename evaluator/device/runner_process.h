// The judge's end of a runner. All that a runner says is bounded in size and time, and may be a
// lie.
#pragma once

#include <deque>
#include <future>
#include <memory>
#include <vector>

#include "evaluator/device/backend.h"
#include "evaluator/launch/encoding.h"
#include "sandbox/sandbox.h"

namespace kernseal {

// Starts runners ahead of need and ends them off the judge's thread. Both disturb a GPU, so neither
// may overlap a timed turn: see Quiesce. Not thread-safe.
class RunnerPool {
 public:
  using Started = absl::StatusOr<std::unique_ptr<sandbox::Child>>;

  RunnerPool(sandbox::Sandbox sandbox, RunnerRecipe recipe)
      : sandbox_(std::move(sandbox)), recipe_(std::move(recipe)) {}

  Started Take();
  // The child must be idle or dead. The next Replenish ends it.
  void Retire(std::unique_ptr<sandbox::Child> child) { retired_.push_back(std::move(child)); }
  void Replenish();
  void StartSpares(size_t count);
  bool is_python() const { return !recipe_.script.empty(); }
  Encoding encoding() const { return is_python() ? Encoding::kJson : Encoding::kBinary; }
  // For the answer to any request but a turn.
  absl::Duration set_up_limit() const;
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

class RunnerProcess {
 public:
  using Reply = absl::StatusOr<wire::RunnerReply>;

  static absl::StatusOr<std::unique_ptr<RunnerProcess>> Start(RunnerPool& pool, Backend& backend);
  RunnerProcess(const RunnerProcess&) = delete;
  ~RunnerProcess();

  // After a fault or a failure, the runner is dead.
  // Under emulation, the module's code can hold up loading and binding, each for at most
  // `patience`.
  Reply Load(const wire::Module& module, absl::Duration patience);
  Reply Bind(const wire::Bind& bind, const std::vector<int>& descriptors);

  // For any other request that has one answer.
  Reply Ask(const wire::RunnerRequest& request, const std::vector<int>& descriptors = {});

  // A turn is these three calls in order. The judge queues its own work between them.
  absl::Status Arm(wire::Part part);
  Reply Go(absl::Duration limit);
  Reply Collect();

  // Kills the runner, and frees the judge's queue if that waits for it.
  sandbox::Exit Kill();

  // One that was left in the middle of a turn is of no more use either.
  bool alive() const { return alive_ && !in_turn_; }
  bool is_python() const { return pool_.is_python(); }
  // Whether an idle runner has ended by itself.
  bool ended() { return child_->Wait(absl::InfinitePast()).has_value(); }
  Gate& gate() { return *gate_; }
  std::string Output() const { return child_->Output(); }

 private:
  RunnerProcess(RunnerPool& pool, std::unique_ptr<sandbox::Child> child, std::unique_ptr<Gate> gate,
                bool emulated)
      : pool_(pool), child_(std::move(child)), gate_(std::move(gate)), emulated_(emulated) {}

  Reply Await(absl::Time deadline);
  Reply Interpret(const absl::StatusOr<sandbox::Packet>& packet);

  RunnerPool& pool_;
  std::unique_ptr<sandbox::Child> child_;
  std::unique_ptr<Gate> gate_;
  const bool emulated_;
  bool alive_ = true;
  // Whether the module's code could have run. From then on, whatever goes wrong in the runner is
  // that code's doing.
  bool exposed_ = false;
  bool in_turn_ = false;
  uint32_t token_ = 0;
  absl::Duration patience_;
  absl::Duration limit_;
  absl::Time deadline_;
};

}  // namespace kernseal
