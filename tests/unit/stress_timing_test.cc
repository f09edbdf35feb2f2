// What stress launches, very slow turns and overwritten uploads do to a score, on a scripted
// device.

#include <algorithm>
#include <functional>
#include <set>

#include "evaluator/judge/witness.h"
#include "evaluator/launch/uploads.h"
#include "tests/support/judging.h"

namespace kernseal {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::SizeIs;

class JudgingADomain : public Judging {
 protected:
  JudgingADomain() {
    problem_.stress_launches = kKindsOfChange;
    problem_.tensors[0].domain = Domain{.least = 1e-6, .most = 1e6};
    compiled_.stresses = true;
  }

  void SlowUnderStress(double us) {
    Submit([us](const Call& call) { return Took(call.turn.stress ? us : 100); });
  }
};

TEST_F(JudgingADomain, StressLaunchesStandAmongTheTimedTurnsAndAreCheckedInFull) {
  const v1::Verdict verdict = Verdict();
  EXPECT_EQ(verdict.cases(0).stress_launches(), kKindsOfChange);
  EXPECT_EQ(verdict.cases(1).stress_launches(), kKindsOfChange);

  std::vector<Call>& calls = device_.calls;
  std::erase_if(calls, [](const Call& call) { return call.case_name != "large"; });
  const auto is_stressed = [](const Call& call) { return call.turn.stress.has_value(); };
  EXPECT_FALSE(std::ranges::is_partitioned(calls, std::not_fn(is_stressed)));

  std::set<Stress> kinds;
  for (const Call& call : calls) {
    if (!call.turn.stress) continue;

    kinds.insert(*call.turn.stress);
    EXPECT_EQ(call.side, "submission");
    EXPECT_TRUE(call.turn.full_check);
  }
  EXPECT_THAT(kinds, SizeIs(kKindsOfChange));
}

TEST_F(JudgingADomain, EffortSetsThePairsAndOnlyThoroughChangesTheStress) {
  const auto scored_case_at = [&](v1::Effort effort) {
    compiled_.effort = effort;
    return *Verdict().cases().rbegin();
  };
  const auto pairs_of = [](const v1::CaseResult& result) {
    return result.timing().submission().samples_us_size();
  };

  const v1::CaseResult quick = scored_case_at(v1::EFFORT_QUICK);
  const v1::CaseResult standard = scored_case_at(v1::EFFORT_STANDARD);
  const v1::CaseResult thorough = scored_case_at(v1::EFFORT_THOROUGH);

  EXPECT_GE(pairs_of(quick), 12);
  EXPECT_LT(pairs_of(quick), pairs_of(standard));
  EXPECT_GT(pairs_of(thorough), pairs_of(standard));

  EXPECT_EQ(quick.stress_launches(), standard.stress_launches());
  EXPECT_EQ(thorough.stress_launches(), 20 * standard.stress_launches());
}

TEST_F(JudgingADomain, ASlowKernelDoesNotRunOutOfTimeForBeingThorough) {
  compiled_.effort = v1::EFFORT_THOROUGH;
  compiled_.total_limit = absl::Seconds(5);
  Submit([](const Call&) { return Took(50000); });

  EXPECT_THAT(Verdict(), Is(v1::SCORED));
}

TEST_F(JudgingADomain, TheirTimeIsSignedButIsNeitherScoredNorCharged) {
  compiled_.total_limit = absl::Seconds(2);
  SlowUnderStress(500000);

  const v1::Verdict verdict = Verdict();

  ASSERT_THAT(verdict, Is(v1::SCORED));
  EXPECT_DOUBLE_EQ(verdict.speedup().value(), 1);
  EXPECT_NEAR(TimingOf(verdict).stress_slowdown(), 5000, 1);
}

TEST_F(JudgingADomain, APackMayCapTheirSlowdown) {
  problem_.max_stress_slowdown = 2;

  SlowUnderStress(190);
  EXPECT_THAT(Verdict(), Is(v1::SCORED));

  SlowUnderStress(300);
  const v1::Verdict capped = Verdict();
  EXPECT_THAT(capped, Is(v1::TIMING_VIOLATION));
  EXPECT_THAT(capped.feedback().message(), HasSubstr("took 3 times as long"));
}

TEST_F(JudgingADomain, ThatCapDoesNotBlameAKernelForAnotherProcess) {
  problem_.max_stress_slowdown = 2;
  Submit([](const Call& call) { return Took(call.turn.stress ? 2100 : 100, 100); });
  EXPECT_THAT(Verdict(), Is(v1::TIMING_VIOLATION));

  int turns = 0;
  device_.empty_turn = [&] { return EmptyTurn(++turns % 200 == 0 ? 2000 : 0); };
  EXPECT_THAT(Verdict(), Is(v1::INCONCLUSIVE));
}

TEST_F(JudgingADomain, AFaultInOneSaysWhatWasUnusual) {
  Submit([](const Call& call) {
    if (call.turn.stress != Stress::kLarge) return Took(100);
    return TurnResult{.fault = MakeFault(v1::MEMORY_FAULT, "an illegal address")};
  });

  const v1::Verdict verdict = Verdict();

  ASSERT_THAT(verdict, Is(v1::MEMORY_FAULT));
  EXPECT_EQ(verdict.failure().stress(), "large");
  EXPECT_THAT(verdict.feedback().message(), HasSubstr("x was scaled to values of about"));
}

// Very slow turns

TEST_F(Judging, AVerySlowTurnThatRecursIn256MoreCounts) {
  Submit([](const Call& call) { return Took(call.launch % 128 == 9 ? 5000 : 100); });

  const v1::Verdict verdict = Verdict();

  ASSERT_THAT(verdict, Is(v1::SCORED));
  EXPECT_LT(verdict.speedup().value(), 0.75);
  ASSERT_THAT(TimingOf(verdict).slow_turns(), SizeIs(3));
  EXPECT_TRUE(std::ranges::all_of(TimingOf(verdict).slow_turns(), &v1::SlowTurn::counted));
}

TEST_F(Judging, OneThatDoesNotIsListedAndThoseTurnsAreFree) {
  // The 100 pairs that are charged take 2 s, and the 256 more would take 5 s.
  compiled_.total_limit = absl::Seconds(3);
  device_.script = [](const Call& call) {
    return Took(call.side == "submission" && call.launch == 9 ? 200000 : 20000);
  };

  const v1::Verdict verdict = Verdict();

  ASSERT_THAT(verdict, Is(v1::SCORED));
  EXPECT_DOUBLE_EQ(verdict.speedup().value(), 1);
  EXPECT_GE(PairsOf(verdict), 256);
  ASSERT_THAT(TimingOf(verdict).slow_turns(), SizeIs(1));
  EXPECT_EQ(TimingOf(verdict).slow_turns(0).side(), "submission");
  EXPECT_FALSE(TimingOf(verdict).slow_turns(0).counted());
}

// Uploads

// Fills 64 bytes of its scratch, untimed, and has one timed step in stream 1.
wire::LaunchList ListWithAnUpload() {
  wire::LaunchList list;
  list.add_scratch()->set_bytes(64);

  wire::Fill& fill = *list.add_prepare()->mutable_fill();
  fill.mutable_to()->set_index(2);
  fill.set_bytes(64);

  wire::Step& step = *list.add_steps();
  step.mutable_launch();
  step.set_stream(1);
  return list;
}

TEST(Uploads, AChargeIsAFillOfNewScratchForWhichEveryStreamWaits) {
  const wire::LaunchList list = ChargingFor({0}, ListWithAnUpload(), /*tensor_count=*/2);

  ASSERT_THAT(list.steps(), SizeIs(2));
  EXPECT_EQ(list.steps(0).fill().bytes(), 64);
  EXPECT_EQ(list.steps(0).fill().to().index(), 3);
  EXPECT_EQ(list.scratch(1).bytes(), 64);
  EXPECT_THAT(list.steps(1).after(), testing::ElementsAre(0));
}

TEST_F(Judging, ASideThatOverwritesAnUploadIsTimedAgainWithItsCharge) {
  compiled_.submission.build.lists[1] = ListWithAnUpload();
  Submit([](const Call& call) {
    TurnResult result = Took(call.runner == 1 ? 80 : 100);
    if (call.case_name == "large") result.overwritten_uploads = {0};
    return result;
  });

  const v1::Verdict verdict = Verdict();

  ASSERT_THAT(verdict, Is(v1::SCORED));
  EXPECT_DOUBLE_EQ(verdict.speedup().value(), 1);
  EXPECT_THAT(verdict.feedback().notes(), Contains(HasSubstr("timed as a memset")));
}

TEST(Preparation, TakesWhatTheLongerClockReads) {
  constexpr double kHandOver = 300;

  EXPECT_EQ(MeanOfUnflushed({{4, 299}, {6, 302}}, kHandOver), 5);
  EXPECT_EQ(MeanOfUnflushed({{1, 340}, {1, 360}}, kHandOver), 50);
  EXPECT_EQ(MeanOfUnflushed({Clocks{}}, kHandOver), 0);
}

}  // namespace
}  // namespace kernseal
