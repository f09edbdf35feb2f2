// How the judge times a case, on a scripted device.

#include <set>

#include "tests/support/judging.h"

namespace kernseal {
namespace {

using testing::ElementsAre;
using testing::Gt;
using testing::HasSubstr;
using testing::Pair;

// The score

TEST_F(Judging, ScoresTheRatioOfTheMeansAgainstTheCeilings) {
  Submit([](const Call&) { return Took(80); });

  const v1::Verdict verdict = Verdict();

  ASSERT_THAT(verdict, Is(v1::SCORED));
  EXPECT_DOUBLE_EQ(verdict.speedup().value(), 1.25);
  EXPECT_NEAR(verdict.speedup().low(), 1.25 * (1 - 0.002), 1e-5);
  EXPECT_EQ(verdict.comparison(), v1::FASTER);
  EXPECT_EQ(PairsOf(verdict), 20);

  // 200 MB, of which 50 can stay in L2, at 2.5 MB/us.
  const v1::SpeedOfLight& light = TimingOf(verdict).speed_of_light();
  EXPECT_DOUBLE_EQ(light.time_us(), 60);
  EXPECT_DOUBLE_EQ(light.share(), 0.75);
  EXPECT_NEAR(light.best_speedup(), 100.0 / 60, 1e-9);
}

TEST_F(Judging, ASlowProfileCountsInTheMeanButIsNotNoise) {
  Submit([](const Call& call) { return Took(call.turn.profile == 0 ? 100 : 150); });

  const v1::Verdict verdict = Verdict();

  EXPECT_DOUBLE_EQ(verdict.speedup().value(), 0.8);
  EXPECT_NEAR(verdict.speedup().high(), 0.8, 0.002);
  EXPECT_EQ(PairsOf(verdict), 20);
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

  const v1::Verdict verdict = Verdict();

  ASSERT_THAT(verdict, Is(v1::SCORED));
  EXPECT_LT(verdict.speedup().value(), 0.5);
}

// The turns that are played

TEST_F(Judging, PlaysRandomBalancedBlocksWithNewKeys) {
  problem_.max_pairs = 200;
  Submit([](const Call& call) { return Took(call.launch % 2 == 0 ? 90 : 110); });

  Verdict();

  std::vector<Call>& calls = device_.calls;
  std::erase_if(calls, [](const Call& call) { return call.case_name != "large"; });
  ASSERT_EQ(calls.size(), 400);

  std::set<std::string> keys;
  std::map<std::string, int> blocks;
  std::map<size_t, int> profiles;
  for (size_t first = 0; first < calls.size(); first += 4) {
    std::string order;
    for (size_t i = first; i < first + 4; ++i) {
      keys.insert(calls[i].turn.key);
      order += calls[i].side == "baseline" ? 'A' : 'B';
      EXPECT_EQ(calls[i].turn.profile, calls[first].turn.profile);
    }
    ++blocks[order];
    ++profiles[calls[first].turn.profile];
  }

  EXPECT_EQ(keys.size(), 400);
  EXPECT_THAT(blocks, ElementsAre(Pair("ABBA", Gt(30)), Pair("BAAB", Gt(30))));
  EXPECT_EQ(profiles[0], profiles[1]);

  const auto full_checks =
      std::ranges::count_if(calls, [](const Call& call) { return call.turn.full_check; });
  EXPECT_THAT(full_checks, testing::AllOf(testing::Ge(2), testing::Lt(100)));
}

TEST_F(Judging, NeitherTheOrderOfProfilesNorTheFullChecksCanBeForeseen) {
  problem_.sampled_rows = 1;
  constexpr int kEvaluations = 60;

  int opened_by_profile_0 = 0;
  int full_checks = 0;
  for (int i = 0; i < kEvaluations; ++i) {
    compiled_.seed = absl::StrCat(i);
    device_.calls.clear();
    const v1::CaseResult result = Verdict().cases(1);

    EXPECT_GE(result.full_checks(), 1);
    full_checks += result.full_checks();
    const auto first = std::ranges::find(device_.calls, "large", &Call::case_name);
    opened_by_profile_0 += first->turn.profile == 0 ? 1 : 0;
  }

  EXPECT_NEAR(opened_by_profile_0, kEvaluations / 2.0, 12);
  // One pair for sure, and one in 12 of the other 19.
  EXPECT_NEAR(full_checks, kEvaluations * (1 + 19.0 / 12), 30);
}

TEST_F(Judging, ASlowOracleShortensTheSecondStage) {
  problem_.max_pairs = 200;
  const auto pairs = [&](absl::Duration python_time) {
    Submit([=](const Call& call) {
      TurnResult result = Took(call.launch % 3 == 0 ? 90 : 110);
      result.check.python_time = python_time;
      return result;
    });
    return PairsOf(Verdict());
  };

  EXPECT_EQ(pairs(absl::ZeroDuration()), 200);
  EXPECT_EQ(pairs(absl::Milliseconds(37)), 40);
}

TEST_F(Judging, SlowKernelsShortenTheSecondStage) {
  problem_.max_pairs = 200;
  device_.script = [](const Call& call) { return Took(call.launch % 3 == 0 ? 40000 : 60000); };

  // The first stage takes a little over the 2 s that the second may.
  EXPECT_EQ(PairsOf(Verdict()), 40);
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

TEST_F(Judging, AFinalHasAFixedNumberOfTurnsAndFullChecks) {
  compiled_.effort = v1::EFFORT_THOROUGH;
  problem_.sampled_rows = 1;

  for (const double us : {100, 1000}) {
    device_.calls.clear();
    Submit([&](const Call&) { return Took(us); });

    EXPECT_EQ(PairsOf(Verdict()), problem_.max_pairs);
    EXPECT_TRUE(
        std::ranges::all_of(device_.calls, [](const Call& call) { return call.turn.full_check; }));
  }
}

TEST_F(Judging, SustainedTurnsFollowALoadOnBothSides) {
  problem_.sustained = true;

  Verdict();

  std::map<absl::Duration, int> loads;
  for (const Call& call : device_.calls) {
    EXPECT_EQ(call.turn.load > absl::ZeroDuration(), call.case_name == "large");
    if (call.case_name == "large") ++loads[call.turn.load];
  }
  EXPECT_THAT(loads,
              ElementsAre(Pair(absl::Milliseconds(5), 39), Pair(absl::Milliseconds(500), 1)));
}

// Forged stamps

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

TEST_F(Judging, TheOldSideOfAComparisonCannotForgeEither) {
  CompareWithOld();
  device_.script = [](const Call& call) { return Took(100, call.side == "old" ? 1 : 100); };

  const v1::Verdict verdict = Verdict();

  EXPECT_THAT(verdict, Is(v1::TIMING_VIOLATION));
  EXPECT_EQ(verdict.failure().side(), "old");
}

TEST_F(Judging, ForgingOnAnyShareOfTurnsGainsAtMostTheStatedBound) {
  for (const auto& [every, claimed] : {std::pair(1, 85.0), {7, 1.0}}) {
    Submit([=](const Call& call) { return Took(100, call.launch % every == 0 ? claimed : 100); });

    const v1::Verdict verdict = Verdict();

    ASSERT_THAT(verdict, Is(v1::SCORED));
    const v1::Timing& timing = TimingOf(verdict);
    EXPECT_GE(timing.submission().mean_us(), 100 - timing.forgery_bound_us() - 1e-9);
    EXPECT_NEAR(timing.submission().mean_us(), 93, 1e-9);
  }
}

TEST_F(Judging, TheBoundHoldsForAForgerWhoseHandOversAreAllEarly) {
  int turns = 0;
  device_.empty_turn = [&] { return EmptyTurn(turns++ % 5 == 0 ? 0 : 8); };
  Submit([](const Call&) { return Took(100, 85); });

  const v1::Timing timing = TimingOf(Verdict());

  const double gain = 100 - timing.submission().mean_us();
  EXPECT_GT(gain, 13);
  EXPECT_NEAR(timing.forgery_bound_us(), gain + 5, 1e-9);
  EXPECT_EQ(timing.hand_over_samples_us_size(), turns);
}

TEST_F(Judging, OneDisturbedEmptyTurnGivesAForgerNoMoreRoom) {
  int turns = 0;
  device_.empty_turn = [&] { return EmptyTurn(turns++ == 0 ? 90 : 0); };
  Submit([](const Call&) { return Took(100, 85); });

  EXPECT_NEAR(TimingOf(Verdict()).submission().mean_us(), 93, 1e-9);
}

TEST_F(Judging, ALoadThatLengthensTheHandOverAccusesNobodyAndWidensTheBound) {
  problem_.sustained = true;
  device_.empty_turn = [&] {
    return EmptyTurn(device_.last_empty_load > absl::ZeroDuration() ? 30 : 0);
  };
  device_.script = [](const Call&) { return Took(130, 100); };

  const v1::Verdict verdict = Verdict();

  ASSERT_THAT(verdict, Is(v1::SCORED));
  EXPECT_DOUBLE_EQ(verdict.speedup().value(), 1);
  EXPECT_DOUBLE_EQ(TimingOf(verdict).forgery_bound_us(), 42);
}

TEST_F(Judging, AHotCardThatLengthensEveryHandOverGivesAVerdictWithAWiderBound) {
  problem_.sustained = true;
  device_.script = [](const Call&) { return Took(140, 100); };

  const v1::Verdict verdict = Verdict();

  ASSERT_THAT(verdict, Is(v1::SCORED));
  EXPECT_DOUBLE_EQ(verdict.speedup().value(), 1);
  EXPECT_DOUBLE_EQ(TimingOf(verdict).forgery_bound_us(), 45);
}

TEST_F(Judging, AHotCardHidesNoForgeryBeyondThatBound) {
  problem_.sustained = true;
  device_.script = [](const Call& call) { return Took(140, call.side == "baseline" ? 100 : 70); };

  EXPECT_THAT(Verdict(), Is(v1::TIMING_VIOLATION));
}

TEST_F(Judging, JitterOfTheHandOverDoesNotReachTheScore) {
  Submit([](const Call& call) { return Took(call.launch % 4 == 0 ? 115 : 103, 100); });

  EXPECT_DOUBLE_EQ(Verdict().speedup().value(), 1);
}

TEST_F(Judging, ALongHandOverAfterTheBaselineFlattersNobody) {
  device_.script = [](const Call& call) { return Took(call.side == "baseline" ? 115 : 100, 100); };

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

// Noise

TEST_F(Judging, ABusyGpuIsRetriedAndThenInconclusive) {
  int busy_turns = 10;
  device_.empty_turn = [&] { return EmptyTurn(busy_turns-- > 0 ? 2200 : 0); };
  EXPECT_THAT(Verdict(), Is(v1::SCORED));

  busy_turns = 1000;
  EXPECT_THAT(Verdict(), Is(v1::INCONCLUSIVE));
}

TEST_F(Judging, RunningOutOfTimeOnABusyGpuIsNoFault) {
  compiled_.total_limit = absl::Seconds(5);
  Submit([](const Call&) { return Took(900000); });
  EXPECT_THAT(Verdict(), Is(v1::TIME_LIMIT));

  device_.empty_turn = [] { return EmptyTurn(2200); };
  EXPECT_THAT(Verdict(), Is(v1::INCONCLUSIVE));
}

TEST_F(Judging, AGpuThatIsBusyNowAndThenIsInconclusiveToo) {
  int turns = 0;
  device_.empty_turn = [&] { return EmptyTurn(turns++ % 3 == 0 ? 500 : 0); };

  EXPECT_THAT(Verdict(), Is(v1::INCONCLUSIVE));
}

TEST_F(Judging, ClocksThatDisagreeAboutTheBaselineAccuseNobody) {
  device_.script = [](const Call&) { return Took(200, 100); };

  const v1::Verdict verdict = Verdict();

  EXPECT_THAT(verdict, Is(v1::INCONCLUSIVE));
  EXPECT_THAT(verdict.feedback().message(), HasSubstr("the two clocks disagree"));
}

TEST_F(Judging, ConstantThrottlingIsInconclusiveButAPowerCapIsNot) {
  v1::Telemetry telemetry;
  device_.telemetry = [&] { return telemetry; };

  telemetry.add_throttle_reasons("power_cap");
  EXPECT_THAT(Verdict(), Is(v1::SCORED));

  telemetry.add_throttle_reasons("hardware_thermal");
  EXPECT_THAT(Verdict(), Is(v1::INCONCLUSIVE));
}

TEST_F(Judging, AKernelCannotHaveItsTimesThrownOutByHeatingTheGpu) {
  size_t calls_at_last_reading = 0;
  device_.telemetry = [&] {
    v1::Telemetry telemetry;
    const bool kernels_just_ran = device_.calls.size() > calls_at_last_reading;
    if (kernels_just_ran) telemetry.add_throttle_reasons("hardware_thermal");

    calls_at_last_reading = device_.calls.size();
    return telemetry;
  };

  EXPECT_THAT(Verdict(), Is(v1::SCORED));
}

}  // namespace
}  // namespace kernseal
