#include "evaluator/stats/paired.h"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "evaluator/stats/resolution.h"

namespace kernseal::stats {
namespace {

constexpr double kTailProbability = 0.0015;
constexpr size_t kPairsForEachDisturbance = 20;

std::vector<double> Side(std::span<const Pair> pairs, double Pair::* side) {
  std::vector<double> times;
  for (const Pair& pair : pairs) times.push_back(pair.*side);
  return times;
}

// Each value less the centre of the values of its pair's profile.
template <typename Centre>
std::vector<double> Residuals(std::vector<double> values, std::span<const Pair> pairs,
                              Centre centre) {
  std::map<size_t, std::vector<double>> groups;
  for (size_t i = 0; i < pairs.size(); ++i) groups[pairs[i].profile].push_back(values[i]);
  std::map<size_t, double> centres;
  for (const auto& [profile, group] : groups) centres[profile] = centre(group);
  for (size_t i = 0; i < pairs.size(); ++i) values[i] -= centres[pairs[i].profile];
  return values;
}

double DegreesOfFreedom(std::span<const Pair> pairs) {
  std::set<size_t> profiles;
  for (const Pair& pair : pairs) profiles.insert(pair.profile);
  return static_cast<double>(pairs.size() - profiles.size());
}

// The standard deviation, within a profile, of one pair's contribution to the logarithm of the
// ratio of the means.
double Scatter(std::span<const Pair> pairs) {
  const double baseline = Mean(Side(pairs, &Pair::baseline));
  const double submission = Mean(Side(pairs, &Pair::submission));
  std::vector<double> contributions;
  for (const Pair& pair : pairs)
    contributions.push_back(pair.baseline / baseline - pair.submission / submission);
  const std::vector<double> residuals = Residuals(contributions, pairs, Mean);
  return std::sqrt(std::inner_product(residuals.begin(), residuals.end(), residuals.begin(), 0.0) /
                   DegreesOfFreedom(pairs));
}

double Quantile(std::span<const Pair> first_stage) {
  return quantile(
      complement(boost::math::students_t(DegreesOfFreedom(first_stage)), kTailProbability));
}

struct SlowTurns {
  std::vector<size_t> slightly;
  std::vector<size_t> by_far;
};

SlowTurns FindSlowTurns(std::span<const Pair> pairs, double Pair::* side) {
  const double median = Median(Side(pairs, side));
  const std::vector<double> excess = Residuals(Side(pairs, side), pairs, Median);
  std::vector<double> distances = excess;
  for (double& distance : distances) distance = std::abs(distance);
  constexpr double kDeviationsForEachMad = 1.4826;
  const double limit =
      std::max({6 * kDeviationsForEachMad * Median(distances), 0.02 * median, 1.0});
  SlowTurns slow;
  for (size_t i = 0; i < excess.size(); ++i) {
    if (excess[i] > limit)
      (excess[i] > std::max(0.1 * median, 2.0) ? slow.by_far : slow.slightly).push_back(i);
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
  return std::ceil(std::pow(Quantile(first_stage) * Scatter(first_stage) / target, 2));
}

Estimate EstimateSpeedup(std::span<const Pair> pairs, size_t first_stage) {
  const double baseline = Mean(Side(pairs, &Pair::baseline));
  const double submission = Mean(Side(pairs, &Pair::submission));
  // Stein's two-stage interval, which holds whatever count the first stage chose. Later scatter can
  // only widen it.
  const double scatter = std::max(Scatter(pairs.first(first_stage)), Scatter(pairs));
  return {.speedup = baseline / submission,
          .sampling = Quantile(pairs.first(first_stage)) * scatter /
                      std::sqrt(static_cast<double>(pairs.size())),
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

std::vector<size_t> DisturbedPairs(std::span<const Pair> pairs, bool trusted_baseline) {
  const SlowTurns sides[] = {FindSlowTurns(pairs, &Pair::baseline),
                             FindSlowTurns(pairs, &Pair::submission)};
  std::set<size_t> disturbed;
  for (const int side : {0, 1}) {
    const SlowTurns& slow = sides[side];
    if ((slow.slightly.size() + slow.by_far.size()) * kPairsForEachDisturbance > pairs.size())
      continue;
    disturbed.insert(slow.slightly.begin(), slow.slightly.end());
    // The machine hits both sides alike. More than that is a slow path, however rare, and holds
    // much of the mean.
    if ((side == 0 && trusted_baseline) || slow.by_far.size() <= 1 + sides[1 - side].by_far.size())
      disturbed.insert(slow.by_far.begin(), slow.by_far.end());
  }
  return {disturbed.begin(), disturbed.end()};
}

}  // namespace kernseal::stats
