// The judge's end of its conversation with one runner.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "evaluator/device/backend.h"
#include "evaluator/device/runner_pool.h"

namespace kernseal {

// Owns a runner's process and its gate, and gives the process back to its pool when destroyed. All
// that a runner says is bounded in size and time, and may be a lie.
//
// A reply holds a fault for what the runner's module did, and a call fails for what is ours. After
// either, the runner is dead. Not thread-safe.
class RunnerConnection {
 public:
  using Reply = absl::StatusOr<wire::RunnerReply>;

  // The pool and the backend must outlive the connection.
  static absl::StatusOr<std::unique_ptr<RunnerConnection>> Open(RunnerPool& pool, Backend& backend);
  RunnerConnection(const RunnerConnection&) = delete;
  ~RunnerConnection();

  // Under emulation the module's own code can hold up this and each later Ask, for at most
  // `patience`.
  Reply Load(const wire::Module& module, absl::Duration patience);
  // For any other request that has one answer.
  Reply Ask(const wire::RunnerRequest& request, const std::vector<int>& descriptors = {});

  // As in Runner.
  absl::Status Arm(wire::Part part);
  Reply OpenGate(absl::Duration limit, EndStamp end_stamp);
  Reply AwaitEnd();

  // How long the module's code has kept the judge waiting since the last call, less any time for
  // which the runner was held.
  absl::Duration TakeOwnTime() { return std::exchange(own_time_, {}); }

  // Kills the runner, and frees the judge's queue if that waits for it.
  sandbox::Exit Kill();

  // One that was left in the middle of a turn is of no more use either.
  bool alive() const { return alive_ && !in_turn_; }
  // Whether an idle runner has ended by itself.
  bool ended() { return child_->Wait(absl::InfinitePast()).has_value(); }
  Gate& gate() { return *gate_; }
  std::string Output() const { return child_->Output(); }

 private:
  RunnerConnection(RunnerPool& pool, std::unique_ptr<sandbox::Child> child,
                   std::unique_ptr<Gate> gate, bool emulates)
      : pool_(pool), child_(std::move(child)), gate_(std::move(gate)), emulates_(emulates) {}

  const RunnerRecipe& recipe() const { return pool_.recipe(); }

  Reply Await(absl::Time deadline);
  Reply Interpret(const absl::StatusOr<sandbox::Packet>& packet);
  Reply InterpretFault(const wire::Fault& claimed);
  Reply InterpretSilence(const absl::Status& failure);
  void CountOwnTime(absl::Time start);
  void EndTurn();

  RunnerPool& pool_;
  std::unique_ptr<sandbox::Child> child_;
  std::unique_ptr<Gate> gate_;
  // Whether the module's code runs natively in the runner, and so can speak for it.
  const bool emulates_;

  bool alive_ = true;
  // Whether the module's code could have run. From then on, whatever goes wrong in the runner is
  // that code's doing.
  bool exposed_ = false;
  bool in_turn_ = false;
  uint32_t token_ = 0;

  absl::Duration patience_;
  // Of the answer that is awaited.
  absl::Duration limit_;
  absl::Time turn_start_;
  absl::Time turn_deadline_;
  absl::Duration own_time_;
};

}  // namespace kernseal
