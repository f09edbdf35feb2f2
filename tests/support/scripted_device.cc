#include "tests/support/scripted_device.h"

#include <set>

#include "evaluator/judge/protocol.h"

namespace kernseal {

// Asks the script when a timed launch ends.
class ScriptedDevice::ScriptedRunner : public Runner {
 public:
  ScriptedRunner(ScriptedDevice& device, const wire::Module& module, bool trusted)
      : device_(device),
        side_(module.digest()),
        number_(++device.runners[side_]),
        place_(++device.started_runners_),
        is_pytorch_baseline_(trusted && module.pytorch()) {}

  MaybeFault Load(absl::Duration /*limit*/) override { return Note("load"); }
  MaybeFault Bind(const wire::Bind& /*bind*/, const std::vector<int>& /*descriptors*/) override {
    return Note("bind");
  }
  uint64_t WantedWorkspace() const override { return 0; }

  absl::Status Arm(wire::Part part) override {
    preparing_ = part == wire::PART_PREPARE;
    return Note(preparing_ ? "arm to prepare" : "arm").status();
  }

  MaybeFault OpenGate(absl::Duration limit, EndStamp /*end_stamp*/) override {
    device_.last_gate_limit = limit;
    return Note("open gate");
  }

  MaybeFault AwaitEnd() override {
    RETURN_IF_FAULT(Note("await end"));
    if (preparing_) return kNoFault;

    const int launch = ++device_.launches_[side_];
    device_.calls.push_back({side_, number_, launch, device_.case_name_, device_.turn_, place_});
    ASSIGN_OR_RETURN(device_.result_, device_.script(device_.calls.back()));
    return device_.result_.fault;
  }

  absl::StatusOr<Clocks> ReadClocks() override {
    RETURN_IF_ERROR(Note("read clocks").status());
    return device_.result_.clocks;
  }

  std::vector<double> StepTimes() const override { return device_.result_.step_us; }
  std::vector<int> OverwrittenUploads() const override {
    return device_.result_.overwritten_uploads;
  }
  absl::Duration TakeOwnTime() override { return {}; }
  bool is_pytorch_baseline() const override { return is_pytorch_baseline_; }
  MaybeFault DeliverResults() override { return Note("deliver"); }
  std::string Output() const override { return "printed by " + side_; }
  std::string Library() const override { return ""; }

  Call CallOf(const Turn& turn) const { return {.side = side_, .runner = number_, .turn = turn}; }

 private:
  MaybeFault Note(const char* step) {
    if (device_.notes_steps) device_.steps.push_back(side_ + ": " + step);
    return kNoFault;
  }

  ScriptedDevice& device_;
  const std::string side_;
  const int number_;
  const int place_;
  const bool is_pytorch_baseline_;
  bool preparing_ = false;
};

class ScriptedDevice::ScriptedTensors : public CaseTensors {
 public:
  explicit ScriptedTensors(ScriptedDevice& device) : device_(device) {}

  MaybeFault Bind(Runner& runner, const wire::LaunchList& list) override {
    if (!list.prepare().empty()) preparing_.insert(&runner);
    return runner.Bind({}, {});
  }

  bool HasPreparation(const Runner& runner) const override { return preparing_.contains(&runner); }
  absl::Status PoisonScratch(const Runner& /*runner*/) override {
    return device_.Note("poison scratch");
  }
  absl::Status ZeroScratch(const Runner& /*runner*/) override {
    return device_.Note("zero scratch");
  }
  absl::Status PoisonOutputs() override { return device_.Note("poison outputs"); }
  absl::Status RevealHeldInputs() override { return device_.Note("reveal inputs"); }
  absl::Status WarmHotInputs() override { return device_.Note("warm inputs"); }

  absl::Status CopyOutputs(OutputsAre role) override {
    return device_.Note(role == OutputsAre::kAnswer ? "copy answer" : "copy reference");
  }

  MaybeFault CheckSlack(const Runner& /*runner*/) override {
    RETURN_IF_ERROR(device_.Note("check slack"));
    return kNoFault;
  }

 private:
  ScriptedDevice& device_;
  std::set<const Runner*> preparing_;
};

class ScriptedDevice::ScriptedOracle : public Oracle {
 public:
  explicit ScriptedOracle(ScriptedDevice& device) : device_(device) {}

  absl::Status DrawInputs(const Turn& turn) override {
    device_.turn_ = turn;
    return device_.Note("draw inputs");
  }

  absl::Status CheckOutputs(const Turn& /*turn*/, TurnResult& result) override {
    result.check = device_.result_.check;
    return device_.Note("check outputs");
  }

 private:
  ScriptedDevice& device_;
};

TurnResult ScriptedDevice::Took(double us, double claimed) {
  const Clocks clocks{.runner_us = claimed > 0 ? claimed : us, .witness_us = us + kHandOver};
  return {.clocks = clocks, .check = {.errors = {Errors{}}}};
}

CompiledSide ScriptedDevice::SideNamed(const std::string& name, bool trusted, size_t cases) {
  auto module = std::make_shared<wire::Module>();
  module->set_digest(name);
  return {name, trusted, {.module = module, .lists = std::vector<wire::LaunchList>(cases)}};
}

ScriptedDevice::ScriptedDevice() {
  details.capabilities = {
      .l2_bytes = 5e7,
      .peak_bytes = 3e6,
      .peak_flops = 4e9,
      .copy_bytes = 2e6,
      .read_bytes = 2.5e6,
  };
}

absl::StatusOr<v1::Verdict> ScriptedDevice::Judge(const CompiledEvaluation& compiled,
                                                  const Control& control) {
  v1::Verdict verdict;
  kernseal::Judge judge(*this, compiled, control, verdict);
  RETURN_IF_ERROR(JudgeCases(judge).status());
  return verdict;
}

absl::StatusOr<std::unique_ptr<Runner>> ScriptedDevice::StartRunner(ModulePointer module,
                                                                    bool trusted) {
  return std::make_unique<ScriptedRunner>(*this, *module, trusted);
}

absl::StatusOr<LoadedCase> ScriptedDevice::LoadCase(const Problem& /*problem*/,
                                                    const CompiledCase& compiled) {
  case_name_ = compiled.shape.name;
  return LoadedCase{std::make_unique<ScriptedTensors>(*this),
                    std::make_unique<ScriptedOracle>(*this)};
}

absl::Status ScriptedDevice::HoldLoad(absl::Duration duration) {
  last_load = duration;
  return Note("hold load");
}

absl::StatusOr<Clocks> ScriptedDevice::PlayEmptyTurn(const Turn& turn) {
  last_empty_load = turn.load;
  RETURN_IF_ERROR(Note("empty turn"));
  return empty_turn();
}

absl::StatusOr<Clocks> ScriptedDevice::PlayEmptyTurnIn(Runner& runner, const Turn& turn) {
  return empty_turn_of(static_cast<ScriptedRunner&>(runner).CallOf(turn));
}

absl::Status ScriptedDevice::Note(const std::string& step) {
  if (notes_steps) steps.push_back(step);
  return absl::OkStatus();
}

}  // namespace kernseal
