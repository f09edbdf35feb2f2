// Whether intervals hold the truth, on seeded synthetic noise.

#include <random>

#include "evaluator/stats/paired.h"
#include "tests/support/judging.h"

namespace kernseal {
namespace {

// The whole procedure, stopping rule and make-up turns included, on noise that both sides share
// alike. The parameter names the kind of noise.
class NoisyJudging : public Judging, public testing::WithParamInterface<std::string> {
 protected:
  struct Counts {
    // Evaluations whose interval leaves out the truth.
    int misses = 0;
    // Evaluations that see a difference.
    int differences = 0;
  };

  double NoisyTime(double true_us) {
    double time = true_us * (1 + 0.004 * normal_(random_));

    if (GetParam() == "drift") time *= 1 + 0.001 * static_cast<double>(device_.calls.size());
    if (GetParam() == "spikes" && uniform_(random_) < 0.005) time += 110;
    if (GetParam() == "two_modes" && uniform_(random_) < 0.3) time += 1;
    return time;
  }

  Counts Simulate(double slowdown, int evaluations) {
    device_.script = [&](const Call& call) {
      return Took(NoisyTime(call.side == "submission" ? 100 * slowdown : 100));
    };
    const double truth = 1 / slowdown;

    Counts counts;
    for (int i = 0; i < evaluations; ++i) {
      device_.calls.clear();
      compiled_.seed = absl::StrCat(i);
      const v1::Verdict verdict = Verdict();

      if (verdict.speedup().low() > truth || verdict.speedup().high() < truth) ++counts.misses;
      if (verdict.comparison() != v1::INDISTINGUISHABLE) ++counts.differences;
    }
    return counts;
  }

  std::mt19937_64 random_{7};
  std::normal_distribution<double> normal_;
  std::uniform_real_distribution<double> uniform_;
};

TEST_P(NoisyJudging, TheIntervalHoldsTheTruth) { EXPECT_LE(Simulate(1, 1000).misses, 3); }

TEST_P(NoisyJudging, SoDoesAQuickOne) {
  compiled_.effort = v1::EFFORT_QUICK;

  EXPECT_LE(Simulate(1, 1000).misses, 3);
}

TEST_P(NoisyJudging, OnePerCentIsFound) {
  const Counts counts = Simulate(1.01, 200);

  EXPECT_LE(counts.misses, 1);
  EXPECT_GE(counts.differences, 190);
}

INSTANTIATE_TEST_SUITE_P(Noise, NoisyJudging,
                         testing::Values("normal", "drift", "spikes", "two_modes"),
                         [](const auto& info) { return info.param; });

TEST(Statistics, TheFloorIsATimeOrAShareWhicheverIsMore) {
  const auto floor = [](double time) {
    return stats::EstimateSpeedup(std::vector(20, stats::Pair{time, time}), 20).floor;
  };

  EXPECT_DOUBLE_EQ(floor(13), 0.01);
  EXPECT_DOUBLE_EQ(floor(130), 0.002);
}

TEST(Statistics, TheSamplingIntervalAloneCoversUnderTheStoppingRule) {
  constexpr size_t kFirstStage = 20;
  std::mt19937_64 random(3);
  std::normal_distribution<double> normal(1000, 8);

  int misses = 0;
  for (int i = 0; i < 20000; ++i) {
    std::vector<stats::Pair> pairs;
    const auto play_until = [&](double count) {
      while (static_cast<double>(pairs.size()) < count)
        pairs.push_back({normal(random), normal(random)});
    };
    play_until(kFirstStage);
    play_until(stats::PairsNeeded(pairs, 0.006));

    const stats::Estimate estimate = stats::EstimateSpeedup(pairs, kFirstStage);
    if (std::abs(std::log(estimate.speedup)) > estimate.sampling) ++misses;
  }

  // An interval of 99.7% may miss 60 times. One that hardly ever does is too wide.
  EXPECT_THAT(misses, testing::AllOf(testing::Gt(2), testing::Le(60)));
}

TEST(Statistics, TheGeometricMeanKeepsTheFloorWhole) {
  const std::vector<stats::Estimate> cases = {{2, 0.03, 0.01}, {8, 0.04, 0.01}};

  const stats::Estimate mean = stats::GeometricMean(cases);

  EXPECT_DOUBLE_EQ(mean.speedup, 4);
  EXPECT_DOUBLE_EQ(mean.sampling, 0.025);
  EXPECT_DOUBLE_EQ(mean.floor, 0.01);
}

}  // namespace
}  // namespace kernseal
