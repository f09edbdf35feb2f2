// What the two clocks of a turn say together. All times are in microseconds.
#pragma once

#include <span>
#include <vector>

#include "evaluator/device/turn.h"

namespace kernseal {

// The witness exceeds a turn's true time by the hand-over. This knows the hand-over of one series,
// and holds the runner's stamps against the witness with it. It keeps none of its arguments.
class WitnessCalibration {
 public:
  // From turns of trusted code that does nothing, of which there must be at least one.
  // `loaded_turns` came after the load of a sustained turn. `trusted_turns` are the baseline's, if
  // that is trusted. They show how much longer the hand-over is after real work on a hot card.
  WitnessCalibration(std::span<const Clocks> empty_turns, std::span<const Clocks> loaded_turns,
                     std::span<const Clocks> trusted_turns = {});

  double hand_over() const { return hand_over_; }
  // How far a load has moved the hand-over. A hotter kernel can do as much again.
  double effect_of_load() const { return effect_of_load_; }
  // Whether the empty turns show that something else uses the GPU.
  bool disturbed() const { return disturbed_; }

  // The witness's own reading of a turn.
  double Reading(const Clocks& clocks) const { return clocks.witness_us - hand_over_; }
  // A turn's time, or more if the witness saw far more. For finding disturbed turns.
  double Apparent(const Clocks& clocks) const;
  // Whether the witness saw as long a delay outside the runner's stamps as another process causes.
  bool IsHeldUp(const Clocks& clocks) const;

  // What to add to the mean of a side's turns, so that it is no further under the witness's than an
  // allowance. The hand-over jitters by more than the allowance from turn to turn, so only its mean
  // can be held to that.
  double Surcharge(std::span<const Clocks> turns) const;
  // The same for each turn. It falls first on those of which the witness saw far more, so that
  // their scatter reaches the interval. All share the rest.
  std::vector<double> Surcharges(std::span<const Clocks> turns) const;
  // The most that a forged stamp takes off a mean of this many microseconds.
  double ForgeryBound(double time) const;
  // Whether the runner's stamps leave out far more than the allowance on many of the turns.
  bool Contradicts(std::span<const Clocks> turns) const;

 private:
  double Allowance(double time) const;
  // What the witness saw beyond the runner's stamps and any jitter. Usually 0.
  double Gap(const Clocks& clocks) const { return Apparent(clocks) - clocks.runner_us; }

  double hand_over_ = 0;
  double effect_of_load_ = 0;
  // What the baseline's own hand-over has beyond the usual allowance.
  double widening_ = 0;
  // A kernel could meet this one on every turn.
  double shortest_hand_over_ = 0;
  bool disturbed_ = false;
};

// The mean of some times, but for those that lie far above their median. There must be one.
double MeanOfUndisturbed(std::vector<double> times);

// The mean time of work that no flush came before. The witness reads such work a few microseconds
// too short, and the runner's stamps could be forged, so the longer of the two counts.
double MeanOfUnflushed(const std::vector<Clocks>& turns, double hand_over_us);

}  // namespace kernseal
