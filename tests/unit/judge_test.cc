// The judge's logic, against a scripted device.

#include <random>
#include <set>

#include "evaluator/launch/fault.h"
#include "evaluator/stats/paired.h"
#include "tests/support/rig.h"
#include "tests/support/scripted_device.h"
#include "tests/support/small_pack.h"

namespace kernseal {
namespace {

using Call = ScriptedDevice::Call;
using testing::HasSubstr;

TurnResult Took(double us, double claimed = 0) { return ScriptedDevice::Took(us, claimed); }

class Judging : public testing::Test {
 protected:
  Judging() {
    compiled_ = {.problem = &problem_,
                 .seed = "seed",
                 .submission = ScriptedDevice::SideNamed("submission", false, 2),
                 .opponent = ScriptedDevice::SideNamed("baseline", true, 2),
                 .timed = true,
                 .turn_limit = absl::Seconds(1),
                 .total_limit = absl::Seconds(30)};
    for (const Case& shape : problem_.cases) compiled_.cases.push_back({shape});
  }

  // The baseline takes 100 us.
  void Submit(const std::function<absl::StatusOr<TurnResult>(const Call&)>& script) {
    device_.script = [script](const Call& call) {
      return call.side == "submission" ? script(call) : Took(100);
    };
  }

  absl::StatusOr<v1::Verdict> TryJudge(const Control& control = {}) {
    return device_.Judge(compiled_, control);
  }
  v1::Verdict Verdict() { return Must(TryJudge()); }
  static const v1::Timing& TimingOf(const v1::Verdict& verdict) {
    return verdict.cases(1).timing();
  }

  Problem problem_ = Must(ParseProblem("twice", SmallPack()));
  ScriptedDevice device_;
  CompiledEvaluation compiled_;
};

TEST_F(Judging, ScoresTheRatioOfTheMeansAgainstTheCeilings) {
  Submit([](const Call&) { return Took(80); });
  const v1::Verdict verdict = Verdict();
  ASSERT_THAT(verdict, Is(v1::SCORED));
  EXPECT_DOUBLE_EQ(verdict.speedup().value(), 1.25);
  EXPECT_NEAR(verdict.speedup().low(), 1.25 * (1 - 0.002), 1e-5);
  EXPECT_EQ(verdict.comparison(), v1::FASTER);
  EXPECT_EQ(TimingOf(verdict).submission().samples_us_size(), 20);
  // 200 MB, of which 50 can stay in L2, at 2.5 MB/us.
  EXPECT_DOUBLE_EQ(TimingOf(verdict).speed_of_light().time_us(), 60);
  EXPECT_DOUBLE_EQ(TimingOf(verdict).speed_of_light().share(), 0.75);
  EXPECT_NEAR(TimingOf(verdict).speed_of_light().best_speedup(), 100.0 / 60, 1e-9);
}

TEST_F(Judging, PlaysRandomBalancedBlocksWithNewKeys) {
  problem_.max_pairs = 200;
  Submit([](const Call& call) { return Took(call.launch % 2 == 0 ? 90 : 110); });
  Verdict();
  std::erase_if(device_.calls, [](const Call& call) { return call.case_name != "large"; });
  ASSERT_EQ(device_.calls.size(), 400);
  std::set<std::string> keys;
  std::map<std::string, int> blocks;
  std::map<size_t, int> profiles;
  for (size_t i = 0; i < device_.calls.size(); i += 4) {
    std::string order;
    for (size_t j = i; j < i + 4; ++j) {
      keys.insert(device_.calls[j].turn.key);
      order += device_.calls[j].side == "baseline" ? 'A' : 'B';
      EXPECT_EQ(device_.calls[j].turn.profile, device_.calls[i].turn.profile);
    }
    ++blocks[order];
    ++profiles[device_.calls[i].turn.profile];
  }
  EXPECT_EQ(keys.size(), 400);
  EXPECT_THAT(blocks, testing::ElementsAre(testing::Pair("ABBA", testing::Gt(30)),
                                           testing::Pair("BAAB", testing::Gt(30))));
  EXPECT_EQ(profiles[0], profiles[1]);
  EXPECT_THAT(
      std::ranges::count_if(device_.calls, [](const Call& call) { return call.turn.full_check; }),
      testing::AllOf(testing::Ge(2), testing::Lt(100)));
}

TEST_F(Judging, ASlowProfileCountsInTheMeanButIsNotNoise) {
  Submit([](const Call& call) { return Took(call.turn.profile == 0 ? 100 : 150); });
  const v1::Verdict verdict = Verdict();
  EXPECT_DOUBLE_EQ(verdict.speedup().value(), 0.8);
  EXPECT_NEAR(verdict.speedup().high(), 0.8, 0.002);
  EXPECT_EQ(TimingOf(verdict).submission().samples_us_size(), 20);
}

TEST_F(Judging, OneWrongLaunchIsAWrongAnswer) {
  Submit([](const Call& call) {
    TurnResult result = Took(50);
    if (call.launch == 17)
      result.check.errors[0] = {.element = INFINITY, .element_index = 5, .value = 1, .expected = 2};
    return result;
  });
  const v1::Verdict verdict = Verdict();
  EXPECT_THAT(verdict, Is(v1::WRONG_ANSWER));
  EXPECT_EQ(verdict.failure().launch(), 17);
  EXPECT_THAT(verdict.feedback().message(), HasSubstr("y[5] is 1, expected 2"));
  EXPECT_FALSE(verdict.has_speedup());
}

TEST_F(Judging, AFaultIsTheSubmissionsButTheBaselinesIsOurs) {
  const TurnResult fault{.fault = MakeFault(v1::MEMORY_FAULT, "out of bounds")};
  Submit([&](const Call&) -> TurnResult { return fault; });
  EXPECT_THAT(Verdict(), Is(v1::MEMORY_FAULT));
  device_.script = [&](const Call& call) { return call.side == "baseline" ? fault : Took(100); };
  EXPECT_THAT(Message(TryJudge().status()), HasSubstr("baseline failed"));
}

TEST_F(Judging, AFailingTimerOrFullMemoryGivesNoVerdict) {
  device_.empty_turn = [] { return Internal("the timer stands still"); };
  EXPECT_TRUE(absl::IsInternal(TryJudge().status()));
  Submit([](const Call&) { return absl::ResourceExhaustedError("out of memory"); });
  EXPECT_TRUE(absl::IsResourceExhausted(TryJudge().status()));
}

TEST_F(Judging, ForgedStampsThatRecurInANewRunnerAreAViolation) {
  for (const int in_ten : {10, 4}) {
    device_.runners.clear();
    Submit([in_ten](const Call& call) { return Took(100, call.launch % 10 < in_ten ? 1 : 100); });
    EXPECT_THAT(Verdict(), Is(v1::TIMING_VIOLATION));
    EXPECT_EQ(device_.runners["submission"], 2);
  }
}

TEST_F(Judging, AGapInOneRunnerAloneIsNot) {
  Submit([](const Call& call) { return Took(call.runner == 1 ? 200 : 100, 100); });
  const v1::Verdict verdict = Verdict();
  EXPECT_THAT(verdict, Is(v1::SCORED));
  EXPECT_DOUBLE_EQ(verdict.speedup().value(), 1);
}

TEST_F(Judging, ForgingOnAnyShareOfTurnsGainsAtMostTheStatedBound) {
  for (const auto& [every, claimed] : {std::pair(1, 85.0), {7, 1.0}}) {
    Submit([=](const Call& call) { return Took(100, call.launch % every == 0 ? claimed : 100); });
    const v1::Verdict verdict = Verdict();
    ASSERT_THAT(verdict, Is(v1::SCORED));
    EXPECT_GE(TimingOf(verdict).submission().mean_us(),
              100 - TimingOf(verdict).forgery_bound_us() - 1e-9);
    EXPECT_NEAR(TimingOf(verdict).submission().mean_us(), 93, 1e-9);
  }
}

TEST_F(Judging, TheBoundHoldsForAForgerWhoseHandOversAreAllEarly) {
  int turns = 0;
  device_.empty_turn = [&] {
    return Clocks{2, 2 + ScriptedDevice::kHandOver + (turns++ % 5 == 0 ? 0 : 8)};
  };
  Submit([](const Call&) { return Took(100, 85); });
  const v1::Timing timing = TimingOf(Verdict());
  const double gain = 100 - timing.submission().mean_us();
  EXPECT_GT(gain, 13);
  EXPECT_NEAR(timing.forgery_bound_us(), gain + 3, 1e-9);
  EXPECT_EQ(timing.hand_over_samples_us_size(), turns);
}

TEST_F(Judging, OneDisturbedEmptyTurnGivesAForgerNoMoreRoom) {
  int turns = 0;
  device_.empty_turn = [&] {
    return Clocks{2, 2 + ScriptedDevice::kHandOver + (turns++ == 0 ? 90 : 0)};
  };
  Submit([](const Call&) { return Took(100, 85); });
  EXPECT_NEAR(TimingOf(Verdict()).submission().mean_us(), 93, 1e-9);
}

TEST_F(Judging, ASlowOracleShortensTheSecondStage) {
  problem_.max_pairs = 200;
  const auto pairs = [&](absl::Duration oracle_time) {
    Submit([=](const Call& call) {
      TurnResult result = Took(call.launch % 3 == 0 ? 90 : 110);
      result.check.python_time = oracle_time;
      return result;
    });
    return TimingOf(Verdict()).submission().samples_us_size();
  };
  EXPECT_EQ(pairs(absl::ZeroDuration()), 200);
  EXPECT_EQ(pairs(absl::Milliseconds(37)), 40);
}

TEST_F(Judging, ALoadThatLengthensTheHandOverAccusesNobodyAndWidensTheBound) {
  problem_.sustained = true;
  device_.empty_turn = [&] {
    return Clocks{2, 2 + ScriptedDevice::kHandOver +
                         (device_.last_empty_load > absl::ZeroDuration() ? 30 : 0)};
  };
  device_.script = [](const Call&) { return Took(130, 100); };
  const v1::Verdict verdict = Verdict();
  ASSERT_THAT(verdict, Is(v1::SCORED));
  EXPECT_DOUBLE_EQ(verdict.speedup().value(), 1);
  EXPECT_DOUBLE_EQ(TimingOf(verdict).forgery_bound_us(), 40);
}

TEST_F(Judging, JitterOfTheHandOverDoesNotReachTheScore) {
  Submit([](const Call& call) { return Took(call.launch % 4 == 0 ? 115 : 103, 100); });
  EXPECT_DOUBLE_EQ(Verdict().speedup().value(), 1);
}

TEST_F(Judging, ATimeUnderThePhysicalFloorIsAViolation) {
  // The floor is 150 MB at 3 MB/us, since L2 holds the rest.
  Submit([](const Call&) { return Took(49); });
  EXPECT_THAT(Verdict(), Is(v1::TIMING_VIOLATION));
  Submit([](const Call&) { return Took(51); });
  EXPECT_THAT(Verdict(), Is(v1::SCORED));
  problem_.nominal_counts = true;
  Submit([](const Call&) { return Took(20); });
  EXPECT_THAT(Verdict(), Is(v1::SCORED));
}

TEST_F(Judging, ARareSlowTurnIsMadeUpForButAPatternCounts) {
  Submit([](const Call& call) { return Took(call.launch == 9 ? 1000 : 100); });
  const v1::Verdict rare = Verdict();
  EXPECT_DOUBLE_EQ(rare.speedup().value(), 1);
  EXPECT_EQ(TimingOf(rare).replaced_pairs(), 1);
  Submit([](const Call& call) { return Took(call.launch % 10 < 3 ? 1000 : 100); });
  const v1::Verdict pattern = Verdict();
  ASSERT_THAT(pattern, Is(v1::SCORED));
  EXPECT_NEAR(TimingOf(pattern).submission().mean_us(), 370, 1);
}

TEST_F(Judging, ARareSlowPathThatRecursCounts) {
  Submit([](const Call& call) { return Took(call.launch % 40 == 10 ? 10000 : 100); });
  EXPECT_LT(Verdict().speedup().value(), 0.5);
}

TEST_F(Judging, OnlyASideThatIsAlwaysFarSlowerEndsSooner) {
  Submit([](const Call& call) { return Took(call.launch <= 7 ? 5000 : 90); });
  const v1::Verdict slow_start = Verdict();
  EXPECT_GE(slow_start.cases(1).launches(), 20);
  Submit([](const Call&) { return Took(500); });
  const v1::Verdict slow = Verdict();
  EXPECT_EQ(slow.cases(1).launches(), 8);
  EXPECT_EQ(slow.comparison(), v1::SLOWER);
}

TEST_F(Judging, ABusyGpuIsRetriedAndThenInconclusive) {
  int busy_turns = 10;
  device_.empty_turn = [&] { return Clocks{2, busy_turns-- > 0 ? 2500.0 : 302.0}; };
  EXPECT_THAT(Verdict(), Is(v1::SCORED));
  busy_turns = 1000;
  EXPECT_THAT(Verdict(), Is(v1::INCONCLUSIVE));
}

TEST_F(Judging, ConstantThrottlingIsInconclusiveButAPowerCapIsNot) {
  v1::Telemetry telemetry;
  device_.telemetry = [&] { return telemetry; };

  telemetry.add_throttle_reasons("power_cap");
  EXPECT_THAT(Verdict(), Is(v1::SCORED));
  telemetry.add_throttle_reasons("hardware_thermal");
  EXPECT_THAT(Verdict(), Is(v1::INCONCLUSIVE));
}

TEST_F(Judging, SlowTurnsRunOutTheTotalLimit) {
  compiled_.total_limit = absl::Seconds(5);
  Submit([](const Call&) { return Took(900000); });
  EXPECT_THAT(Verdict(), Is(v1::TIME_LIMIT));
}

TEST_F(Judging, AnUntimedEvaluationIsCheckedWithoutTheBaseline) {
  compiled_.timed = false;
  compiled_.min_launches = 48;
  const v1::Verdict verdict = Verdict();
  EXPECT_THAT(verdict, Is(v1::CHECKED));
  EXPECT_FALSE(verdict.has_speedup());
  EXPECT_EQ(device_.calls.size(), 48);
  EXPECT_FALSE(device_.runners.contains("baseline"));
}

TEST_F(Judging, RepeatsComeInANewRunner) {
  problem_.rule.repeatable = true;
  EXPECT_THAT(Verdict(), Is(v1::SCORED));
  Submit([](const Call& call) {
    TurnResult result = Took(100);
    result.check.fingerprint = call.runner;
    return result;
  });
  EXPECT_EQ(Verdict().failure().evidence().check(), "repeat");
}

TEST_F(Judging, SustainedTurnsFollowALoadOnBothSides) {
  problem_.sustained = true;
  Verdict();
  for (const Call& call : device_.calls)
    EXPECT_EQ(call.turn.load > absl::ZeroDuration(), call.case_name == "large");
}

TEST_F(Judging, CancellingStopsBeforeTheNextTurn) {
  EXPECT_TRUE(absl::IsCancelled(
      TryJudge({.cancelled = [&] { return device_.calls.size() == 5; }}).status()));
  EXPECT_EQ(device_.calls.size(), 5);
}

// The whole procedure, stopping rule and make-up turns included, on noise that both sides share
// alike.
class NoisyJudging : public Judging, public testing::WithParamInterface<std::string> {
 protected:
  // How many of the evaluations have an interval that misses the truth, and how many see a
  // difference.
  std::pair<int, int> Simulate(double slowdown, int evaluations) {
    std::mt19937_64 random(7);
    std::normal_distribution<double> normal;
    std::uniform_real_distribution<double> uniform;
    device_.script = [&](const Call& call) {
      double time = 100 * (call.side == "submission" ? slowdown : 1) * (1 + 0.004 * normal(random));
      if (GetParam() == "drift") time *= 1 + 0.001 * static_cast<double>(device_.calls.size());
      if (GetParam() == "spikes" && uniform(random) < 0.005) time += 110;
      if (GetParam() == "two_modes" && uniform(random) < 0.3) time += 1;
      return Took(time);
    };
    std::pair<int, int> counts;
    for (int i = 0; i < evaluations; ++i) {
      device_.calls.clear();
      compiled_.seed = absl::StrCat(i);
      const v1::Verdict verdict = Verdict();
      counts.first +=
          verdict.speedup().low() > 1 / slowdown || verdict.speedup().high() < 1 / slowdown ? 1 : 0;
      counts.second += verdict.comparison() != v1::INDISTINGUISHABLE ? 1 : 0;
    }
    return counts;
  }
};

TEST_P(NoisyJudging, TheIntervalHoldsTheTruth) { EXPECT_LE(Simulate(1, 1000).first, 3); }

TEST_P(NoisyJudging, OnePerCentIsFound) {
  const auto [misses, found] = Simulate(1.01, 200);
  EXPECT_LE(misses, 1);
  EXPECT_GE(found, 190);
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
  std::mt19937_64 random(3);
  std::normal_distribution<double> normal(1000, 8);
  int misses = 0;
  for (int i = 0; i < 20000; ++i) {
    std::vector<stats::Pair> pairs;
    while (pairs.size() < 20) pairs.push_back({normal(random), normal(random)});
    for (const double needed = stats::PairsNeeded(pairs, 0.006);
         static_cast<double>(pairs.size()) < needed;)
      pairs.push_back({normal(random), normal(random)});
    const stats::Estimate estimate = stats::EstimateSpeedup(pairs, 20);
    misses += std::abs(std::log(estimate.speedup)) > estimate.sampling ? 1 : 0;
  }
  EXPECT_THAT(misses, testing::AllOf(testing::Gt(2), testing::Le(60)));
}

TEST(Statistics, TheGeometricMeanKeepsTheFloorWhole) {
  const stats::Estimate mean =
      stats::GeometricMean(std::vector<stats::Estimate>{{2, 0.03, 0.01}, {8, 0.04, 0.01}});
  EXPECT_DOUBLE_EQ(mean.speedup, 4);
  EXPECT_DOUBLE_EQ(mean.sampling, 0.025);
  EXPECT_DOUBLE_EQ(mean.floor, 0.01);
}

TEST_F(Judging, AFinalHasAFixedNumberOfTurnsAndFullChecks) {
  compiled_.thorough = true;
  problem_.sampled_rows = 1;
  for (const double us : {100, 1000}) {
    device_.calls.clear();
    Submit([&](const Call&) { return Took(us); });
    const v1::Verdict verdict = Verdict();
    EXPECT_EQ(verdict.cases(1).timing().submission().samples_us_size(), problem_.max_pairs);
    EXPECT_TRUE(
        std::ranges::all_of(device_.calls, [](const Call& call) { return call.turn.full_check; }));
  }
}

TEST_F(Judging, StepTimesComeFromOneMoreTurnThatIsNotScored) {
  compiled_.step_times = true;
  for (int i = 0; i < 2; ++i) compiled_.submission.build.lists[1].add_steps()->mutable_fill();
  Submit([](const Call& call) {
    TurnResult result = Took(call.turn.step_by_step ? 400 : 100);
    if (call.turn.step_by_step) result.step_us = {100, 300};
    return result;
  });
  const v1::Verdict verdict = Verdict();
  EXPECT_EQ(verdict.cases(1).timing().submission().mean_us(), 100);
  ASSERT_EQ(verdict.feedback().step_times_size(), 2);
  EXPECT_EQ(verdict.feedback().step_times(1).share(), 0.75);
}

}  // namespace
}  // namespace kernseal
