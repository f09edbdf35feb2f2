// All that the judge needs for one run, made without the device.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "evaluator/device/device.h"
#include "evaluator/frontend/front_end.h"

namespace kernseal {

// One side.
struct Entrant {
  std::string name;
  bool trusted = false;
  // With one launch list for each of the trial's cases.
  Build build;
};

struct Trial {
  const Problem* problem = nullptr;
  // Every key and every secret choice follows from it.
  std::string seed;
  std::vector<PreparedCase> cases;
  Entrant submission;
  // The baseline, or the old side of a comparison.
  std::optional<Entrant> opponent;
  // Needs an opponent.
  bool timed = false;
  // The problem's greatest number of pairs, each with the full check.
  bool thorough = false;
  // One more turn of each timed case, for Feedback.step_times.
  bool step_times = false;
  // Small cases are repeated until each untrusted side has had this many launches.
  int min_launches = 0;
  // For one turn, and for all the turns of one side.
  absl::Duration turn_limit;
  absl::Duration total_limit;
};

// How a caller follows and stops a run.
struct Control {
  std::function<void(const std::string&)> progress = [](const std::string&) {};
  std::function<bool()> cancelled = [] { return false; };
  // Hears how long the run held the device, each time that it has.
  std::function<void(absl::Duration)> held_device = [](absl::Duration) {};
  // Hears how long the pack's Python took, on each turn.
  std::function<void(absl::Duration)> used_oracle = [](absl::Duration) {};
  // See Trial.
  bool thorough = false;
};

// Compiles the pack's own kernels for the cases.
absl::StatusOr<std::vector<PreparedCase>> PrepareCases(FrontEnd& front_end, const Problem& problem,
                                                       const std::vector<Case>& cases);

absl::StatusOr<Entrant> BuildBaseline(FrontEnd& front_end, const Problem& problem,
                                      const std::vector<Case>& cases);

// `request` has the files. The entrant's build may hold a refusal.
absl::StatusOr<Entrant> BuildEntrant(FrontEnd& front_end, const Problem& problem,
                                     const std::vector<Case>& cases, std::string name,
                                     BuildRequest request);

absl::Duration TurnLimit(const Problem& problem, bool emulated);

}  // namespace kernseal
