#include "evaluator/stats/paired.h"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <numeric>
#include <set>

namespace kernseal::stats {
namespace {

constexpr double kTailProbability = 0.0015;
constexpr double kRunnerFloorUs = 0.13;
constexpr double kRunnerFloorShare = 0.001;
constexpr size_t kPairsForEachDisturbance = 20;

std::vector<double> Side(std::span<const Pair> pairs, double Pair::* side) {
  std::vector<double> times;
  for (const Pair& pair : pairs) times.push_back(pair.*side);
  return times;
}

// The standard deviation of one pair's contribution to the logarithm of the ratio of the means.
double Scatter(std::span<const Pair> pairs) {
  const double baseline = Mean(Side(pairs, &Pair::baseline));
  const double submission = Mean(Side(pairs, &Pair::submission));
  double squares = 0;
  for (const Pair& pair : pairs) squares += std::pow(pair.baseline / baseline - pair.submission / submission, 2);
  return std::sqrt(squares / static_cast<double>(pairs.size() - 1));
}

double Quantile(size_t pairs) {
  return quantile(complement(boost::math::students_t(static_cast<double>(pairs - 1)), kTailProbability));
}

struct SlowTurns {
  std::vector<size_t> slightly;
  std::vector<size_t> by_far;
};

SlowTurns FindSlowTurns(const std::vector<double>& times) {
  const double median = Median(times);
  std::vector<double> distances;
  distances.reserve(times.size());
  for (const double time : times) distances.push_back(std::abs(time - median));
  constexpr double kDeviationsForEachMad = 1.4826;
  const double limit = std::max({6 * kDeviationsForEachMad * Median(distances), 0.02 * median, 1.0});
  SlowTurns slow;
  for (size_t i = 0; i < times.size(); ++i) {
    const double excess = times[i] - median;
    if (excess > limit) (excess > std::max(0.1 * median, 2.0) ? slow.by_far : slow.slightly).push_back(i);
  }
  return slow;
}

}  // namespace

double Estimate::low() const { return speedup * std::exp(-sampling - floor); }
double Estimate::high() const { return speedup * std::exp(sampling + floor); }

double Mean(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

double PairsNeeded(std::span<const Pair> first_stage, double target) {
  return std::ceil(std::pow(Quantile(first_stage.size()) * Scatter(first_stage) / target, 2));
}

Estimate EstimateSpeedup(std::span<const Pair> pairs, size_t first_stage) {
  const double baseline = Mean(Side(pairs, &Pair::baseline));
  const double submission = Mean(Side(pairs, &Pair::submission));
  // Stein's two-stage interval, which holds whatever count the first stage chose. Later scatter can only widen it.
  const double scatter = std::max(Scatter(pairs.first(first_stage)), Scatter(pairs));
  return {.speedup = baseline / submission,
          .sampling = Quantile(first_stage) * scatter / std::sqrt(static_cast<double>(pairs.size())),
          .floor = std::max(kRunnerFloorUs / std::min(baseline, submission), kRunnerFloorShare)};
}

Estimate GeometricMean(std::span<const Estimate> cases) {
  double logs = 0;
  double squares = 0;
  double floors = 0;
  for (const Estimate& estimate : cases) {
    logs += std::log(estimate.speedup);
    squares += estimate.sampling * estimate.sampling;
    floors += estimate.floor;  // The cases share their runners, so these do not average out.
  }
  const auto count = static_cast<double>(cases.size());
  return {std::exp(logs / count), std::sqrt(squares) / count, floors / count};
}

std::vector<size_t> DisturbedPairs(std::span<const Pair> pairs) {
  const SlowTurns sides[] = {FindSlowTurns(Side(pairs, &Pair::baseline)),
                             FindSlowTurns(Side(pairs, &Pair::submission))};
  std::set<size_t> disturbed;
  for (const int side : {0, 1}) {
    const SlowTurns& slow = sides[side];
    if ((slow.slightly.size() + slow.by_far.size()) * kPairsForEachDisturbance > pairs.size()) continue;
    disturbed.insert(slow.slightly.begin(), slow.slightly.end());
    // The machine hits both sides alike. More than that is a slow path, however rare, and holds much of the mean.
    if (slow.by_far.size() <= 1 + sides[1 - side].by_far.size())
      disturbed.insert(slow.by_far.begin(), slow.by_far.end());
  }
  return {disturbed.begin(), disturbed.end()};
}

}  // namespace kernseal::stats
