// Turns that are held up outside the runner's stamps, on a scripted device. Another process does
// that when it makes or ends a context, and so does a forger that hides a slow path.

#include "base/crypto.h"
#include "tests/support/judging.h"

namespace kernseal {
namespace {

using testing::HasSubstr;
using testing::Pair;

class HeldUpTurns : public Judging {
 protected:
  static constexpr double kDelayUs = 2000;

  // Each turn is held up with this chance, whoever plays it. Both sides take 100 us.
  void HoldUpAtRandom(double chance) {
    const auto delay_us = [this, chance] {
      return random_.Unit() < chance ? 2 * kDelayUs * random_.Unit() : 0;
    };
    device_.script = [delay_us](const Call&) { return Took(100 + delay_us(), 100); };
    device_.empty_turn = [delay_us] { return EmptyTurn(delay_us()); };
  }

  // Holds up every tenth turn of the submission, until `quiet_` is set.
  void HoldUpTheSubmission() {
    Submit([this](const Call& call) {
      const bool is_held_up = !quiet_ && call.launch % 10 == 0;
      return Took(is_held_up ? 100 + kDelayUs : 100, 100);
    });
  }

  // Holds up every 200th empty turn. A series has too few of its own to meet the first.
  void HoldUpRareEmptyTurns(bool then_be_quiet) {
    device_.empty_turn = [this, then_be_quiet] {
      if (++empty_turns_ % 200 != 0) return EmptyTurn();

      quiet_ = then_be_quiet;
      return EmptyTurn(kDelayUs);
    };
  }

  void ExpectEqualKernelsToBeCalledEqual() {
    constexpr int kEvaluations = 30;
    int scored = 0;
    for (int i = 0; i < kEvaluations; ++i) {
      const v1::Verdict verdict = Verdict();
      if (verdict.outcome() == v1::INCONCLUSIVE) continue;

      ++scored;
      EXPECT_EQ(verdict.comparison(), v1::INDISTINGUISHABLE) << verdict.speedup().value();
    }
    EXPECT_GT(scored, kEvaluations * 3 / 4);
  }

  Random random_{"delays"};
  bool quiet_ = false;
  int empty_turns_ = 0;
};

TEST_F(HeldUpTurns, MakeNoKernelSlowerThanItsBaseline) {
  HoldUpAtRandom(0.03);
  ExpectEqualKernelsToBeCalledEqual();
}

TEST_F(HeldUpTurns, DecideNoComparison) {
  CompareWithOld();
  HoldUpAtRandom(0.02);
  ExpectEqualKernelsToBeCalledEqual();
}

TEST_F(HeldUpTurns, OnAQuietMachineAreChargedAndWidenTheInterval) {
  HoldUpTheSubmission();

  const v1::Verdict verdict = Verdict();

  ASSERT_THAT(verdict, Is(v1::SCORED));
  EXPECT_NEAR(TimingOf(verdict).submission().mean_us(), 100 + kDelayUs / 10, 20);
  EXPECT_GT(verdict.speedup().high() / verdict.speedup().low(), 2);
}

TEST_F(HeldUpTurns, AreTimedAgainIfAControlTurnIsHeldUpToo) {
  HoldUpTheSubmission();
  HoldUpRareEmptyTurns(/*then_be_quiet=*/true);

  EXPECT_DOUBLE_EQ(Verdict().speedup().value(), 1);
}

TEST_F(HeldUpTurns, GiveNoVerdictIfThatGoesOn) {
  HoldUpTheSubmission();
  HoldUpRareEmptyTurns(/*then_be_quiet=*/false);

  const v1::Verdict verdict = Verdict();

  EXPECT_THAT(verdict, Is(v1::INCONCLUSIVE));
  EXPECT_THAT(verdict.feedback().message(), HasSubstr("using the GPU now and then"));
}

TEST_F(HeldUpTurns, OfTheBaselineAreEvidenceEvenOnceReplaced) {
  device_.script = [](const Call& call) {
    const bool is_an_early_tenth = call.launch % 10 == 0 && call.launch < 50;
    const bool is_held_up = call.side == "baseline" ? call.launch == 15 : is_an_early_tenth;
    return Took(is_held_up ? 100 + kDelayUs : 100, 100);
  };
  problem_.max_pairs = 48;

  EXPECT_DOUBLE_EQ(Verdict().speedup().value(), 1);
}

TEST_F(HeldUpTurns, OfTheOldSideAreNoEvidence) {
  CompareWithOld();
  device_.script = [](const Call& call) {
    return Took(call.launch % 10 == 0 ? 100 + kDelayUs : 100, 100);
  };

  EXPECT_THAT(Verdict(), Is(v1::SCORED));
}

TEST_F(HeldUpTurns, ExcuseNoSlowPathThatTheStampsShow) {
  Submit([](const Call& call) { return Took(call.launch % 10 == 0 ? 100 + kDelayUs : 100); });
  device_.empty_turn = [this] { return EmptyTurn(++empty_turns_ % 20 == 0 ? kDelayUs : 0); };

  const v1::Verdict verdict = Verdict();

  ASSERT_THAT(verdict, Is(v1::SCORED));
  EXPECT_LT(verdict.speedup().value(), 0.4);
}

TEST_F(HeldUpTurns, GetACrudeForgerNoControlTurns) {
  Submit([](const Call&) { return Took(100 + kDelayUs, 100); });
  HoldUpRareEmptyTurns(/*then_be_quiet=*/false);

  EXPECT_THAT(Verdict(), Is(v1::TIMING_VIOLATION));
  EXPECT_THAT(device_.runners, testing::Contains(Pair("submission", 2)));
}

}  // namespace
}  // namespace kernseal
