// The readings of one attempt at timing a case, and all that is decided from them. This knows no
// device: series_player.h plays the turns. docs/timing.md gives the method and its reasons.
#pragma once

#include <string>
#include <vector>

#include "evaluator/device/turn.h"
#include "evaluator/judge/bare_turns.h"
#include "evaluator/stats/paired.h"

namespace kernseal {

// One side's turns of a series, one for each pair.
struct SideTurns {
  bool trusted = false;
  std::vector<Clocks> turns;
  // The stress launches that stood among them.
  std::vector<Clocks> stress_turns;
  // How many times slower than the others those may be, or 0 for any.
  double max_stress_slowdown = 0;
  // For each of its runners that played bare turns. Only a thorough comparison has any.
  std::vector<BareTurns> bare;
};

// Plain numbers. The functions below need at least one empty turn, and at least two pairs of each
// profile that has any.
struct Series {
  // For each pair.
  std::vector<size_t> profiles;
  SideTurns opponent;
  SideTurns submission;

  // Turns of trusted code that does nothing, which measure the hand-over. The loaded ones came
  // after the load of a sustained turn.
  std::vector<Clocks> empty_turns;
  std::vector<Clocks> loaded_turns;
  // Trusted turns that only show whether the machine holds turns up: a baseline's that were
  // replaced, and empty ones that were played to find out.
  std::vector<Clocks> control_turns;

  // How the sides' bare turns ended, if they have any.
  EndStamp bare_end_stamp = EndStamp::kJudge;

  // By how much both clocks move at once.
  double timer_step_us = 0;

  // How many of the pairs decided the number of the rest.
  size_t first_stage = 0;
  int replaced_pairs = 0;
  // As they were before any pair was replaced.
  std::vector<v1::SlowTurn> slow_turns;
  // Spent in the pack's Python, on all turns.
  absl::Duration python_time;

  // Just after the last turn, and, if that showed throttling, after a pause.
  v1::Telemetry telemetry;
  v1::Telemetry idle_telemetry;

  size_t pairs() const { return profiles.size(); }
};

// While the series is played:

// It ends early for a submission that is far slower.
bool FirstStageIsOver(const Series& series, size_t wanted);

// How many pairs there should be in all, judged by the first stage alone. At most `most`.
size_t PairsWanted(const Series& series, size_t most);

// The pairs to play again, since a rare disturbance hit them.
std::vector<size_t> DisturbedPairs(const Series& series);

// One side's very slow turns, each with whether DisturbedPairs leaves it in. They name no side.
std::vector<v1::SlowTurn> VerySlowTurns(const Series& series, const SideTurns& side);

// Whether a side would pay for a few turns that were held up outside its stamps, though no trusted
// turn has been. That is either a forger's slow path, or another process that is seldom at work.
bool NeedsControlTurns(const Series& series);

// Whether the GPU is unwell. A power cap is only how it runs under load.
bool IsThrottled(const v1::Telemetry& telemetry);

// Once it has been played:

// Why the machine made the series worthless, or nothing. Only what trusted code saw counts, or a
// kernel could have a bad result thrown out.
std::string FindNoise(const Series& series);

// What is wrong with the time that one of the series' sides claims, or nothing. No kernel can take
// less than `floor_us`.
std::string FindDoubt(const Series& series, const SideTurns& side, double floor_us);

// Whether its stress launches exceed its `max_stress_slowdown`.
bool IsTooSlowUnderStress(const Series& series, const SideTurns& side);

stats::Estimate SpeedupOf(const Series& series);

// All but the speed of light.
v1::Timing TimingOf(const Series& series);

}  // namespace kernseal
