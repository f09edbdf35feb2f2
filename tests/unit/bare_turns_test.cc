// The bare turns of a thorough comparison, on a scripted device.

#include "tests/support/judging.h"

namespace kernseal {
namespace {

// One change of context.
constexpr double kReturnUs = 150;

class PlayingBare : public Judging {
 protected:
  PlayingBare() {
    CompareWithOld();
    compiled_.effort = v1::EFFORT_THOROUGH;
    device_.empty_turn_of = [](const Call&) { return Bare(ScriptedDevice::kIdleBareTurn).clocks; };
    device_.script = [](const Call& call) { return Honest(call, 100); };
  }

  static TurnResult Bare(double us, double return_us = kReturnUs) {
    TurnResult result = Took(us);
    result.clocks.runner_us = 0;
    result.clocks.return_us = return_us;
    return result;
  }

  static TurnResult Honest(const Call& call, double us) {
    return call.turn.bare() ? Bare(us) : Took(us);
  }

  // The submission's, in microseconds.
  static double BareLead(const v1::Timing& timing) {
    return timing.baseline().bare_mean_us() - timing.submission().bare_mean_us();
  }
};

TEST_F(PlayingBare, TakesAThoroughComparison) {
  EXPECT_EQ(TimingOf(Verdict()).baseline().bare_us_size(), 96);

  compiled_.effort = v1::EFFORT_STANDARD;
  EXPECT_EQ(TimingOf(Verdict()).submission().bare_us_size(), 0);
}

TEST_F(PlayingBare, ShowsATrueLead) {
  device_.script = [](const Call& call) { return Honest(call, call.side == "old" ? 103 : 100); };

  const v1::Timing timing = TimingOf(Verdict());

  EXPECT_DOUBLE_EQ(timing.submission().bare_mean_us(), 100);
  EXPECT_DOUBLE_EQ(BareLead(timing), 3);
  EXPECT_DOUBLE_EQ(timing.bare_bound_us(), 2);
}

TEST_F(PlayingBare, ShowsNothingOfAForgedLead) {
  device_.script = [](const Call& call) {
    return call.side == "old" || call.turn.bare() ? Honest(call, 100) : Took(97, 90);
  };

  const v1::Timing timing = TimingOf(Verdict());

  EXPECT_GT(timing.speedup().low(), 1.1);
  EXPECT_DOUBLE_EQ(BareLead(timing), 0);
}

TEST_F(PlayingBare, ChecksEveryTurn) {
  device_.script = [](const Call& call) {
    TurnResult result = Honest(call, 100);
    const bool is_wrong = call.turn.bare() && call.side == "submission";
    if (is_wrong) result.check.errors[0].element = INFINITY;
    return result;
  };

  EXPECT_THAT(Verdict(), Is(v1::WRONG_ANSWER));
}

TEST_F(PlayingBare, HasStressLaunchesThatAreNotTimed) {
  compiled_.stresses = true;
  device_.script = [](const Call& call) { return Honest(call, call.turn.stress ? 110 : 100); };

  const v1::Timing timing = TimingOf(Verdict());

  const auto is_bare_stress = [](const Call& call) {
    return call.side == "submission" && call.turn.bare() && call.turn.stress;
  };
  EXPECT_GT(std::ranges::count_if(device_.calls, is_bare_stress), 12);
  EXPECT_DOUBLE_EQ(timing.submission().bare_mean_us(), 100);
}

TEST_F(PlayingBare, TakesEachRunnersOwnHandOverBeforeItsCodeHasRun) {
  const auto delay_of = [](const Call& call) { return call.side == "old" ? 4 : 0; };
  device_.script = [&](const Call& call) {
    return call.turn.bare() ? Bare(100 + delay_of(call)) : Took(100);
  };
  device_.empty_turn_of = [&](const Call& call) {
    const auto has_run = [&](const Call& earlier) {
      return earlier.side == call.side && earlier.runner == call.runner;
    };
    EXPECT_TRUE(std::ranges::none_of(device_.calls, has_run));
    return Bare(ScriptedDevice::kIdleBareTurn + delay_of(call)).clocks;
  };

  EXPECT_DOUBLE_EQ(BareLead(TimingOf(Verdict())), 0);
}

TEST_F(PlayingBare, GivesNoLeadForHavingTheFirstRunner) {
  // The empty turns show nothing of this delay.
  device_.script = [](const Call& call) {
    return call.turn.bare() ? Bare(100 + 2 * (call.place_of_runner % 2)) : Took(100);
  };

  const v1::Timing timing = TimingOf(Verdict());

  EXPECT_DOUBLE_EQ(timing.submission().bare_mean_us(), 101);
  EXPECT_DOUBLE_EQ(BareLead(timing), 0);
}

TEST_F(PlayingBare, ChargesASliceAfterTheKeepersStamp) {
  device_.script = [](const Call& call) {
    const bool sets_done_early = call.turn.bare() && call.side == "submission";
    return sets_done_early ? Bare(60, 2 * kReturnUs + 40) : Honest(call, 100);
  };

  EXPECT_LT(BareLead(TimingOf(Verdict())), -100);
}

TEST_F(PlayingBare, HasTheKeeperWaitForASideThatItWouldInterrupt) {
  device_.script = [](const Call& call) {
    const bool is_interrupted = call.turn.end_stamp == EndStamp::kReadyKeeper && call.side == "old";
    return is_interrupted ? Bare(60, 2 * kReturnUs + 40) : Honest(call, 100);
  };

  const v1::Timing timing = TimingOf(Verdict());

  EXPECT_DOUBLE_EQ(BareLead(timing), 0);
  EXPECT_DOUBLE_EQ(timing.bare_bound_us(), 5);
}

TEST_F(PlayingBare, PlaysBothHalvesAgainIfTheKeeperInterruptsOnlyTheSecond) {
  device_.script = [](const Call& call) {
    if (call.turn.end_stamp != EndStamp::kReadyKeeper) return Honest(call, 100);

    const bool is_in_second_half = call.runner == 3;
    return is_in_second_half ? Bare(60, 2 * kReturnUs + 40) : Bare(90);
  };

  const v1::Timing timing = TimingOf(Verdict());

  EXPECT_THAT(timing.submission().bare_us(),
              testing::AllOf(testing::SizeIs(96), testing::Each(100)));
  EXPECT_DOUBLE_EQ(timing.bare_bound_us(), 5);
}

TEST_F(PlayingBare, LeavesOutOneDisturbedTurnButNotASlowPath) {
  int bare_turns = 0;
  device_.script = [&](const Call& call) {
    if (call.side == "submission") return Honest(call, call.launch % 4 == 0 ? 140 : 100);
    return Honest(call, call.turn.bare() && ++bare_turns == 7 ? 2000 : 100);
  };

  EXPECT_NEAR(BareLead(TimingOf(Verdict())), -10, 0.5);
}

}  // namespace
}  // namespace kernseal
