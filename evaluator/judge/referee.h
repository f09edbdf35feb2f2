// Plays checked turns, and writes down the first thing that goes wrong.
#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "evaluator/judge/trial.h"

namespace kernseal {

// Whether the trial goes on. If not, the verdict says why.
using Going = absl::StatusOr<bool>;

#define GO_ON(...)                                                            \
  do {                                                                        \
    if (Going going_ = (__VA_ARGS__); !going_.value_or(false)) return going_; \
  } while (false)

// Sets the outcome and the feedback.
void Reject(const wire::Fault& fault, const std::string& side, v1::Verdict& verdict);

class Referee {
 public:
  struct Played {
    size_t case_index = 0;
    Turn turn;
    uint64_t fingerprint = 0;
    Clocks clocks;
    std::vector<double> step_us;
    absl::Duration oracle_time;
  };
  struct Side {
    const Entrant* entrant = nullptr;
    std::unique_ptr<Runner> runner;
    // Every turn, in order.
    std::vector<Played> played;
    absl::Duration spent;
  };

  // All arguments must outlive the referee.
  Referee(Device& device, const Trial& trial, const Control& control, v1::Verdict& verdict);

  // Sets the stage for a case, on which only these sides can then play.
  Going Enter(size_t case_index, const std::vector<Side*>& sides);
  // Moves the side to a new runner.
  Going Renew(Side& side);
  // Gives the turn a new key, unless it has one, and the trial's time limit.
  Going Play(Side& side, Turn turn);
  // Ends the trial with an outcome that is no single turn's. Always gives false.
  Going Stop(const Side* side, v1::Outcome outcome, const std::string& message);
  // Ends it as a wrong answer on the turn that the side played last.
  Going RejectLastTurn(const Side& side, const Finding& finding);

  Side& submission() { return submission_; }
  Side& opponent() { return opponent_; }
  Device& device() { return device_; }
  const Trial& trial() const { return trial_; }
  const Case& shape() const { return trial_.cases[case_index_].shape; }
  v1::CaseResult& result() { return *verdict_.mutable_cases(static_cast<int>(case_index_)); }

 private:
  absl::Duration Limit() const { return std::min(trial_.turn_limit, trial_.total_limit); }
  Going Bind(Side& side);
  Going Fail(const Side& side, wire::Fault fault, const Turn* turn);

  Device& device_;
  const Trial& trial_;
  const Control& control_;
  v1::Verdict& verdict_;
  size_t case_index_ = 0;
  // Before the sides, so that a runner that is still at work dies before its tensors are freed.
  std::unique_ptr<Stage> stage_;
  Side submission_;
  Side opponent_;
};

}  // namespace kernseal
