// A device that runs nothing: a test scripts what each turn reports.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "evaluator/device/device.h"

namespace kernseal {

class ScriptedDevice : public Device {
 public:
  static constexpr double kHandOver = 300;

  struct Call {
    // The digest of the runner's module, which a test sets to the side's name.
    std::string side;
    // Counted from 1: among that side's runners, and among that side's turns.
    int runner = 0;
    int launch = 0;
    std::string case_name;
    Turn turn;
  };

  // A right answer after `us`, of which the runner's stamps show `claimed`.
  static TurnResult Took(double us, double claimed = 0) {
    return {.clocks = {claimed > 0 ? claimed : us, us + kHandOver}, .errors = {Errors{}}};
  }

  ScriptedDevice() {
    details.capabilities = {.l2_bytes = 5e7,
                            .peak_bytes = 3e6,
                            .peak_flops = 4e9,
                            .copy_bytes = 2e6,
                            .read_bytes = 2.5e6};
  }

  const DeviceInfo& info() const override { return details; }
  absl::Status Acquire() override { return absl::OkStatus(); }
  absl::Status Release() override { return absl::OkStatus(); }
  absl::Status DiscardMemory() override { return absl::OkStatus(); }
  void Quiesce() override {}
  absl::StatusOr<Clocks> PlayEmptyTurn(absl::Duration load) override {
    last_empty_load = load;
    return empty_turn();
  }
  v1::Telemetry ReadTelemetry() override { return telemetry; }

  absl::StatusOr<std::unique_ptr<Runner>> StartRunner(std::shared_ptr<const wire::Module> module,
                                                      bool /*trusted*/) override {
    auto runner = std::make_unique<NamedRunner>();
    runner->side = module->digest();
    runner->number = ++runners[runner->side];
    return runner;
  }

  absl::StatusOr<std::unique_ptr<Stage>> Prepare(const Problem& /*problem*/,
                                                 const PreparedCase& prepared) override {
    return std::make_unique<ScriptedStage>(*this, prepared.shape.name);
  }

  DeviceInfo details;
  v1::Telemetry telemetry;
  std::function<absl::StatusOr<TurnResult>(const Call&)> script = [](const Call&) {
    return Took(100);
  };
  std::function<absl::StatusOr<Clocks>()> empty_turn = [] { return Clocks{2, 2 + kHandOver}; };
  absl::Duration last_empty_load;
  std::vector<Call> calls;
  std::map<std::string, int> runners;

 private:
  struct NamedRunner : Runner {
    std::string Output() const override { return ""; }
    std::string Library() const override { return ""; }
    std::string side;
    int number = 0;
  };

  class ScriptedStage : public Stage {
   public:
    ScriptedStage(ScriptedDevice& device, std::string case_name)
        : device_(device), case_name_(std::move(case_name)) {}

    absl::StatusOr<std::optional<wire::Fault>> Bind(Runner& /*runner*/,
                                                    const wire::LaunchList& /*list*/,
                                                    absl::Duration /*limit*/) override {
      return std::nullopt;
    }

    absl::StatusOr<TurnResult> Play(Runner& runner, const Turn& turn) override {
      const auto& named = static_cast<NamedRunner&>(runner);
      return device_.script(device_.calls.emplace_back(
          Call{named.side, named.number, ++device_.launches_[named.side], case_name_, turn}));
    }

   private:
    ScriptedDevice& device_;
    std::string case_name_;
  };

  std::map<std::string, int> launches_;
};

}  // namespace kernseal
