// Which turns the judge plays, and whom it blames.

#include <set>

#include "tests/support/judging.h"

namespace kernseal {
namespace {

using testing::HasSubstr;

TEST_F(Judging, OneWrongLaunchIsAWrongAnswer) {
  Submit([](const Call& call) {
    TurnResult result = Took(50);
    if (call.launch == 17) {
      result.check.errors[0] = {.element = INFINITY, .element_index = 5, .value = 1, .expected = 2};
    }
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

TEST_F(Judging, TheOldSideOfAComparisonAnswersForItsOwnFault) {
  CompareWithOld();
  const TurnResult fault{.fault = MakeFault(v1::MEMORY_FAULT, "out of bounds")};
  device_.script = [&](const Call& call) { return call.side == "old" ? fault : Took(100); };

  const v1::Verdict verdict = Verdict();

  EXPECT_THAT(verdict, Is(v1::MEMORY_FAULT));
  EXPECT_EQ(verdict.failure().side(), "old");
  EXPECT_EQ(verdict.failure().case_name(), "small");
  EXPECT_EQ(verdict.feedback().output(), "printed by old");
}

TEST_F(Judging, AFailingTimerOrFullMemoryGivesNoVerdict) {
  device_.empty_turn = [] { return Internal("the timer stands still"); };
  EXPECT_TRUE(absl::IsInternal(TryJudge().status()));

  Submit([](const Call&) { return absl::ResourceExhaustedError("out of memory"); });
  EXPECT_TRUE(absl::IsResourceExhausted(TryJudge().status()));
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

TEST_F(Judging, EveryUntimedCaseMeetsEveryProfile) {
  compiled_.timed = false;

  Verdict();

  std::set<std::pair<std::string, size_t>> played;
  for (const Call& call : device_.calls) played.emplace(call.case_name, call.turn.profile);
  EXPECT_EQ(played.size(), 4);
}

TEST_F(Judging, KeysFollowFromTheSeedAndDifferWithIt) {
  const auto first_key = [&](const std::string& seed) {
    compiled_.seed = seed;
    device_.calls.clear();
    Verdict();
    return device_.calls[0].turn.key;
  };

  EXPECT_EQ(first_key("one"), first_key("one"));
  EXPECT_NE(first_key("one"), first_key("two"));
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

TEST_F(Judging, ARepeatHasTheInputsOfAnEarlierTurn) {
  problem_.rule.repeatable = true;
  Submit([](const Call& call) {
    TurnResult result = Took(100);
    result.check.fingerprint = std::hash<std::string>()(call.turn.key) + call.turn.profile;
    return result;
  });

  EXPECT_THAT(Verdict(), Is(v1::SCORED));
  EXPECT_EQ(std::ranges::count(device_.calls, 2, &Call::runner), 4);
}

TEST_F(Judging, CancellingStopsBeforeTheNextTurn) {
  const Control control{.cancelled = [&] { return device_.calls.size() == 5; }};

  EXPECT_TRUE(absl::IsCancelled(TryJudge(control).status()));
  EXPECT_EQ(device_.calls.size(), 5);
}

TEST_F(Judging, StepTimesComeFromOneMoreTurnThatIsNotScored) {
  compiled_.step_times = true;
  for (int i = 0; i < 2; ++i) compiled_.submission.build.lists[1].add_steps()->mutable_fill();
  Submit([](const Call& call) {
    if (!call.turn.step_by_step) return Took(100);

    TurnResult result = Took(400);
    result.step_us = {100, 300};
    return result;
  });

  const v1::Verdict verdict = Verdict();

  EXPECT_EQ(TimingOf(verdict).submission().mean_us(), 100);
  ASSERT_EQ(verdict.feedback().step_times_size(), 2);
  EXPECT_EQ(verdict.feedback().step_times(1).share(), 0.75);
}

}  // namespace
}  // namespace kernseal
