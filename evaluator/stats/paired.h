// Statistics of paired times. All times are in microseconds. docs/timing.md gives the method.
//
// These functions take numbers and know no device. They keep no state and check nothing: a list
// must not be empty, and a time must be positive.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace kernseal::stats {

// The times of two turns that were played together, one by each side.
struct Pair {
  double baseline = 0;
  double submission = 0;
  // Every profile has the same number of pairs, at least two, so differences between profiles are
  // not noise.
  size_t profile = 0;
};

// A speedup, and the two half-widths of its 99.7% interval on a logarithmic scale.
struct Estimate {
  double speedup = 1;
  // From the scatter of the turns. Independent from case to case.
  double sampling = 0;
  // The steady difference that two runners can have, which no number of turns removes.
  double floor = 0;

  // The ends of the interval, whose half-width is the sum of those two.
  double low() const;
  double high() const;
};

double Mean(std::span<const double> values);
// Of an even number of values, the mean of the middle two.
double Median(std::vector<double> values);

// How many pairs in all bring the sampling half-width down to `target`, judged by the first stage
// alone.
double PairsNeeded(std::span<const Pair> first_stage, double target);

// The ratio of the mean times. The first `first_stage` pairs are those that fixed how many there
// are. Turns that keep in phase with the timer can be off by one of its steps in the same way every
// time, so a coarse `timer_step` raises the floor.
Estimate EstimateSpeedup(std::span<const Pair> pairs, size_t first_stage, double timer_step = 0);

// The score of several cases that the same two runners ran.
Estimate GeometricMean(std::span<const Estimate> cases);

// The indices of the pairs in which that side took over twice as long as it usually does.
std::vector<size_t> VerySlowTurns(std::span<const Pair> pairs, double Pair::* side);

// The indices, in order, of the pairs that a rare disturbance hit. Slow turns that are not rare on
// their side are that side's own, and not listed. Turns that are slow by far are listed only for a
// trusted baseline, or if the other side has nearly as many.
std::vector<size_t> DisturbedPairs(std::span<const Pair> pairs, bool trusted_baseline);

}  // namespace kernseal::stats
