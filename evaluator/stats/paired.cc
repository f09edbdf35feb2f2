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

// On each side of a 99.7% interval.
constexpr double kTailProbability = 0.0015;

// Slow turns are rare if at most one pair in this many has one on that side.
constexpr size_t kPairsForEachDisturbance = 20;

// A turn is slow if it is over the median of its profile by more than each of these: a number of
// standard deviations, a share of its side's median, and a time.
constexpr double kSlowDeviations = 6;
constexpr double kSlowShare = 0.02;
constexpr double kSlowUs = 1.0;

// It is slow by far if it is over by more than both of these too.
constexpr double kFarShare = 0.1;
constexpr double kFarUs = 2.0;

// It is very slow if it is over by more than the median itself, and by this. Even once in 128
// turns, that would move a mean by about 1%.
constexpr double kVerySlowUs = 20.0;
// Such turns are so few that one side may well lose this many times as much to them by chance.
constexpr double kUnevenLoss = 4.0;

// Turns a median absolute deviation into the standard deviation of a normal distribution.
constexpr double kDeviationsForEachMad = 1.4826;

std::vector<double> TimesOf(std::span<const Pair> pairs, double Pair::* side) {
  std::vector<double> times;
  for (const Pair& pair : pairs) times.push_back(pair.*side);
  return times;
}

// Each value less the centre of the values of its pair's profile. `centre` is Mean or Median.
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

// Each profile's mean uses one up.
double DegreesOfFreedom(std::span<const Pair> pairs) {
  std::set<size_t> profiles;
  for (const Pair& pair : pairs) profiles.insert(pair.profile);
  return static_cast<double>(pairs.size() - profiles.size());
}

// The standard deviation, within a profile, of one pair's contribution to the logarithm of the
// ratio of the means.
double Scatter(std::span<const Pair> pairs) {
  const double baseline = Mean(TimesOf(pairs, &Pair::baseline));
  const double submission = Mean(TimesOf(pairs, &Pair::submission));

  std::vector<double> contributions;
  for (const Pair& pair : pairs) {
    contributions.push_back(pair.baseline / baseline - pair.submission / submission);
  }

  const std::vector<double> residuals = Residuals(contributions, pairs, Mean);
  const double squares =
      std::inner_product(residuals.begin(), residuals.end(), residuals.begin(), 0.0);
  return std::sqrt(squares / DegreesOfFreedom(pairs));
}

// How many standard errors make the sampling half-width.
double Quantile(std::span<const Pair> first_stage) {
  const boost::math::students_t distribution(DegreesOfFreedom(first_stage));
  return quantile(complement(distribution, kTailProbability));
}

// The indices of the pairs in which one side was slow.
struct SlowTurns {
  std::vector<size_t> slightly;
  std::vector<size_t> by_far;
  std::vector<size_t> very;
  // The sum of the very slow turns' excess.
  double lost_us = 0;
};

SlowTurns FindSlowTurns(std::span<const Pair> pairs, double Pair::* side) {
  const std::vector<double> times = TimesOf(pairs, side);
  const std::vector<double> excess = Residuals(times, pairs, Median);

  // Medians, so that the slow turns do not raise the limit that should find them.
  std::vector<double> distances = excess;
  for (double& distance : distances) distance = std::abs(distance);
  const double noise = kSlowDeviations * kDeviationsForEachMad * Median(distances);
  const double median = Median(times);
  const double slow_limit = std::max({noise, kSlowShare * median, kSlowUs});
  const double far_limit = std::max(kFarShare * median, kFarUs);

  SlowTurns slow;
  for (size_t i = 0; i < excess.size(); ++i) {
    const bool is_slow = excess[i] > slow_limit;
    if (!is_slow) continue;

    if (excess[i] > std::max(median, kVerySlowUs)) {
      slow.very.push_back(i);
      slow.lost_us += excess[i];
    } else if (excess[i] > far_limit) {
      slow.by_far.push_back(i);
    } else {
      slow.slightly.push_back(i);
    }
  }
  return slow;
}

// Adds those of one side's slow turns that the machine, and not that side, is to blame for.
void AddDisturbed(const SlowTurns& own, const SlowTurns& other, bool trusted, size_t pair_count,
                  std::set<size_t>& disturbed) {
  const size_t slow_count = own.slightly.size() + own.by_far.size() + own.very.size();
  const bool are_rare = slow_count * kPairsForEachDisturbance <= pair_count;
  if (!are_rare) return;
  disturbed.insert(own.slightly.begin(), own.slightly.end());

  // The machine hits both sides alike. More than that is a slow path, however rare, and holds
  // much of the mean.
  const bool other_has_as_many = own.by_far.size() <= 1 + other.by_far.size();
  if (trusted || other_has_as_many) disturbed.insert(own.by_far.begin(), own.by_far.end());

  const bool other_loses_alike = own.lost_us <= kUnevenLoss * other.lost_us;
  if (trusted || own.very.size() == 1 || other_loses_alike) {
    disturbed.insert(own.very.begin(), own.very.end());
  }
}

}  // namespace

double Estimate::low() const { return speedup * std::exp(-sampling - floor); }
double Estimate::high() const { return speedup * std::exp(sampling + floor); }

double Mean(std::span<const double> values) {
  const double sum = std::accumulate(values.begin(), values.end(), 0.0);
  return sum / static_cast<double>(values.size());
}

double Median(std::vector<double> values) {
  std::ranges::sort(values);
  const double lower = values[(values.size() - 1) / 2];
  const double upper = values[values.size() / 2];
  return (lower + upper) / 2;
}

double PairsNeeded(std::span<const Pair> first_stage, double target) {
  const double half_width_of_one_pair = Quantile(first_stage) * Scatter(first_stage);
  return std::ceil(std::pow(half_width_of_one_pair / target, 2));
}

Estimate EstimateSpeedup(std::span<const Pair> pairs, size_t first_stage, double timer_step) {
  const double baseline = Mean(TimesOf(pairs, &Pair::baseline));
  const double submission = Mean(TimesOf(pairs, &Pair::submission));

  // Stein's two-stage interval, which holds whatever count the first stage chose. Later scatter can
  // only widen it.
  const std::span<const Pair> first_pairs = pairs.first(first_stage);
  const double scatter = std::max(Scatter(first_pairs), Scatter(pairs));
  const auto count = static_cast<double>(pairs.size());
  const double sampling = Quantile(first_pairs) * scatter / std::sqrt(count);

  const double shorter = std::min(baseline, submission);
  const double unresolved = std::max(kRunnerFloorUs, timer_step);
  const double runner_floor = std::max(unresolved / shorter, kRunnerFloorShare);
  return {.speedup = baseline / submission, .sampling = sampling, .floor = runner_floor};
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
  return {.speedup = std::exp(logs / count),
          .sampling = std::sqrt(squares) / count,
          .floor = floors / count};
}

std::vector<size_t> VerySlowTurns(std::span<const Pair> pairs, double Pair::* side) {
  return FindSlowTurns(pairs, side).very;
}

std::vector<size_t> DisturbedPairs(std::span<const Pair> pairs, bool trusted_baseline) {
  const SlowTurns baseline = FindSlowTurns(pairs, &Pair::baseline);
  const SlowTurns submission = FindSlowTurns(pairs, &Pair::submission);

  std::set<size_t> disturbed;
  AddDisturbed(baseline, submission, trusted_baseline, pairs.size(), disturbed);
  AddDisturbed(submission, baseline, /*trusted=*/false, pairs.size(), disturbed);
  return {disturbed.begin(), disturbed.end()};
}

}  // namespace kernseal::stats
