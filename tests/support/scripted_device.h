// A device that runs nothing: a test scripts what each turn reports.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "evaluator/device/device.h"
#include "evaluator/judge/compile.h"
#include "evaluator/judge/control.h"

namespace kernseal {

// The judge's real protocol runs on it. A test sets the public fields that it needs, and reads the
// records afterwards. It must outlive all that it gives.
class ScriptedDevice : public Device {
 public:
  static constexpr double kHandOver = 300;
  static constexpr double kIdleBareTurn = 1.5;

  // One turn, as the script sees it.
  struct Call {
    // The digest of the runner's module, which SideNamed sets to the side's name.
    std::string side;
    // Counted from 1: among that side's runners, and among that side's turns.
    int runner = 0;
    int launch = 0;
    std::string case_name;
    Turn turn;
    // Counted from 1 among the runners of both sides, in the order of their starts.
    int place_of_runner = 0;
  };

  // A right answer after `us`, of which the runner's stamps show `claimed`.
  static TurnResult Took(double us, double claimed = 0);
  // A side with empty lists for that many cases.
  static CompiledSide SideNamed(const std::string& name, bool trusted, size_t cases);

  ScriptedDevice();

  // Runs JudgeCases.
  absl::StatusOr<v1::Verdict> Judge(const CompiledEvaluation& compiled,
                                    const Control& control = {});

  const DeviceInfo& info() const override { return details; }
  absl::Status Acquire() override { return absl::OkStatus(); }
  absl::Status Release() override { return absl::OkStatus(); }
  absl::StatusOr<std::unique_ptr<Runner>> StartRunner(ModulePointer module, bool trusted) override;
  absl::StatusOr<LoadedCase> LoadCase(const Problem& problem,
                                      const CompiledCase& compiled) override;
  absl::Status DiscardMemory() override { return absl::OkStatus(); }
  absl::Status UnpinCache() override { return Note("unpin cache"); }
  absl::Status FlushCache() override { return Note("flush cache"); }
  absl::Status HoldLoad(absl::Duration duration) override;
  absl::Status Finish() override { return Note("finish"); }
  void Quiesce() override { Note("quiesce").IgnoreError(); }
  absl::StatusOr<Clocks> PlayEmptyTurn(const Turn& turn) override;
  absl::StatusOr<Clocks> PlayEmptyTurnIn(Runner& runner, const Turn& turn) override;
  v1::Telemetry ReadTelemetry() override { return telemetry(); }

  // What a test sets.
  DeviceInfo details;
  std::function<absl::StatusOr<TurnResult>(const Call&)> script = [](const Call&) {
    return Took(100);
  };
  std::function<absl::StatusOr<Clocks>()> empty_turn = [] { return Clocks{2, 2 + kHandOver}; };
  // The same in a side's own runner.
  std::function<Clocks(const Call&)> empty_turn_of = [](const Call&) {
    return Clocks{0, kIdleBareTurn + kHandOver};
  };
  std::function<v1::Telemetry()> telemetry = [] { return v1::Telemetry(); };

  // What it records.
  std::vector<Call> calls;
  std::map<std::string, int> runners;
  absl::Duration last_empty_load;
  absl::Duration last_load;
  absl::Duration last_gate_limit;
  // Every step that it was asked for, if `notes_steps`.
  bool notes_steps = false;
  std::vector<std::string> steps;

 private:
  class ScriptedRunner;
  class ScriptedTensors;
  class ScriptedOracle;

  absl::Status Note(const std::string& step);

  std::map<std::string, int> launches_;
  int started_runners_ = 0;
  // Of the turn that is being played.
  std::string case_name_;
  Turn turn_;
  TurnResult result_;
};

// Gives every request a module and empty lists.
class ScriptedFrontEnd : public FrontEnd {
 public:
  absl::StatusOr<Build> Compile(const BuildRequest& request) override {
    const bool trusted = request.origin == Origin::kTrusted;
    const std::string side = trusted ? "baseline" : "submission";
    return ScriptedDevice::SideNamed(side, trusted, request.scopes.size()).build;
  }
};

}  // namespace kernseal
