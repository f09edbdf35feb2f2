#include "server/boards/readings.h"

#include <algorithm>
#include <numeric>

#include "server/cards.h"

namespace kernseal {
namespace {

// Keeps the ratio of two sides' times finite and positive.
constexpr double kLeastWitnessUs = 1e-3;

double TotalWitnessUs(const v1::SideTiming& side) {
  const double total = std::accumulate(side.witness_us().begin(), side.witness_us().end(), 0.0);
  return std::max(total, kLeastWitnessUs);
}

v1::Interval SpeedupWithin(double baseline_us, double submission_us, double bound_us) {
  v1::Interval speedup;
  speedup.set_value(baseline_us / submission_us);
  speedup.set_low(baseline_us / (submission_us + bound_us));
  speedup.set_high((baseline_us + bound_us) / submission_us);
  return speedup;
}

v1::Interval WitnessedInCase(const v1::Timing& timing) {
  const v1::SideTiming& baseline = timing.baseline();
  const v1::SideTiming& submission = timing.submission();
  if (baseline.bare_mean_us() > 0 && submission.bare_mean_us() > 0) {
    return SpeedupWithin(baseline.bare_mean_us(), submission.bare_mean_us(),
                         timing.bare_bound_us());
  }

  const double bound_us = timing.forgery_bound_us() * submission.witness_us_size();
  return SpeedupWithin(TotalWitnessUs(baseline), TotalWitnessUs(submission), bound_us);
}

v1::Interval WitnessedInRun(const v1::Verdict& verdict) {
  std::vector<v1::Interval> speedups;
  for (const v1::Verdict* card : CardsOf(verdict)) {
    for (const v1::CaseResult& result : card->cases()) {
      if (result.has_timing()) speedups.push_back(WitnessedInCase(result.timing()));
    }
  }

  // A run that timed nothing shows no difference.
  if (speedups.empty()) return WitnessedInCase(v1::Timing());
  return GeometricMean(speedups);
}

}  // namespace

Readings ReadingsOf(const std::vector<const v1::Verdict*>& runs) {
  std::vector<v1::Interval> scored;
  std::vector<v1::Interval> witnessed;
  for (const v1::Verdict* run : runs) {
    scored.push_back(run->speedup());
    witnessed.push_back(WitnessedInRun(*run));
  }
  return {.speedup = GeometricMean(scored), .witnessed = GeometricMean(witnessed)};
}

std::vector<const v1::Verdict*> CardsOf(const v1::Verdict& verdict) {
  std::vector<const v1::Verdict*> cards;
  for (const v1::Verdict& card : verdict.cards()) cards.push_back(&card);

  if (cards.empty()) cards.push_back(&verdict);
  return cards;
}

}  // namespace kernseal
