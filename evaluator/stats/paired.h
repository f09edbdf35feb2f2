// Statistics of paired times. All times are in microseconds. docs/timing.md gives the method.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace kernseal::stats {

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

  double low() const;
  double high() const;
};

double Mean(std::span<const double> values);
double Median(std::vector<double> values);

// How many pairs in all bring the sampling half-width down to `target`, judged by the first stage
// alone.
double PairsNeeded(std::span<const Pair> first_stage, double target);

// The ratio of the mean times. The first `first_stage` pairs are those that fixed how many there
// are.
Estimate EstimateSpeedup(std::span<const Pair> pairs, size_t first_stage);

Estimate GeometricMean(std::span<const Estimate> cases);

// The pairs that a rare disturbance hit. Slow turns that are not rare on their side are that side's
// own, and not listed.
std::vector<size_t> DisturbedPairs(std::span<const Pair> pairs, bool trusted_baseline);

}  // namespace kernseal::stats
