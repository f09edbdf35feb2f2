// What the two clocks of a turn say together. All times are in microseconds.
#pragma once

#include <span>

#include "evaluator/device/turn.h"

namespace kernseal {

// The witness exceeds a turn's true time by the hand-over. This knows the hand-over of one series,
// and holds the runner's stamps against the witness with it. It keeps none of its arguments.
class WitnessCalibration {
 public:
  // From turns of trusted code that does nothing, of which there must be at least one.
  // `loaded_turns` came after the load of a sustained turn.
  WitnessCalibration(std::span<const Clocks> empty_turns, std::span<const Clocks> loaded_turns);

  double hand_over() const { return hand_over_; }
  // Whether the empty turns show that something else uses the GPU.
  bool disturbed() const { return disturbed_; }

  // The witness's own reading of a turn.
  double Reading(const Clocks& clocks) const { return clocks.witness_us - hand_over_; }
  // A turn's time, or more if the witness saw far more. For finding disturbed turns.
  double Apparent(const Clocks& clocks) const;

  // What to add to each of a side's turns, so that their mean is no further under the witness's
  // than an allowance. The hand-over jitters by more than the allowance from turn to turn, so only
  // its mean can be held to that.
  double Surcharge(std::span<const Clocks> turns) const;
  // The most that a forged stamp takes off a mean of this many microseconds.
  double ForgeryBound(double time) const;
  // Whether the runner's stamps leave out far more than the allowance on many of the turns.
  bool Contradicts(std::span<const Clocks> turns) const;

 private:
  double hand_over_ = 0;
  // A kernel could meet this one on every turn.
  double shortest_hand_over_ = 0;
  bool disturbed_ = false;
};

}  // namespace kernseal
