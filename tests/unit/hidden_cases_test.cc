// The time that hidden cases get, through the whole evaluator on a scripted device.

#include "evaluator/judge/hidden_cases.h"

#include "evaluator/problem/cases.h"
#include "tests/support/judging.h"

namespace kernseal {
namespace {

// One hidden case, whose turns the operator gives 25 ms in all. The parameter is `check_only`.
class HiddenTime : public testing::TestWithParam<bool> {
 protected:
  HiddenTime() {
    problem_.admission = Admission{problem_.definition};
    problem_.hidden_time = absl::Milliseconds(100);
    problem_.hidden_cases = {
        Must(ResolveCase(problem_, {.name = "hidden-1", .dimensions = {{"n", 9}}}))};
  }

  v1::Verdict Evaluate(double public_us, double hidden_us) {
    return Evaluate([=](const ScriptedDevice::Call& call) {
      return ScriptedDevice::Took(call.case_name == "hidden-1" ? hidden_us : public_us);
    });
  }

  v1::Verdict Evaluate(const decltype(ScriptedDevice::script)& script) {
    auto device = std::make_unique<ScriptedDevice>();
    device->script = script;
    Evaluator evaluator(std::make_unique<ScriptedFrontEnd>(), std::move(device),
                        /*make_front_end=*/{});

    v1::Submission submission = SubmissionOf("anything");
    submission.set_check_only(GetParam());
    const Control control{.held_device = [&](absl::Duration time) { last_held_ = time; }};
    return evaluator.Evaluate(problem_, submission, control);
  }

  Problem problem_ = Must(ParseProblem("twice", SmallPack()));
  absl::Duration last_held_;
};

TEST_P(HiddenTime, AKernelThatIsAsSlowInPublicPasses) {
  const v1::Verdict verdict = Evaluate(40000, 40000);

  EXPECT_THAT(verdict, Is(GetParam() ? v1::CHECKED : v1::SCORED));
  EXPECT_EQ(verdict.hidden_cases(), "passed");
}

TEST_P(HiddenTime, AKernelThatIsSlowOnlyInSecretFails) {
  const v1::Verdict verdict = Evaluate(100, 40000);

  EXPECT_THAT(verdict, Is(v1::WRONG_ANSWER));
  EXPECT_EQ(verdict.hidden_cases(), "failed");
}

TEST_P(HiddenTime, ACostlyFullCheckIsAllowedForThoughMostPublicTurnsAreSampled) {
  problem_.sampled_rows = 1;

  const v1::Verdict verdict = Evaluate([](const ScriptedDevice::Call& call) {
    const bool is_costly = call.case_name != "small" && call.turn.full_check;
    return ScriptedDevice::Took(is_costly ? 60000 : 100);
  });

  EXPECT_EQ(verdict.hidden_cases(), "passed");
}

TEST_P(HiddenTime, TheDeviceIsHeldForTheWholeBudgetThoughNothingTakesThatLong) {
  Evaluate(40000, 100);

  // Twice the 25 ms and the four public turns that two hidden ones may take, and 25 ms more.
  EXPECT_GE(last_held_, absl::Milliseconds(2 * (25 + 4 * 40) + 25));
}

INSTANTIATE_TEST_SUITE_P(Timing, HiddenTime, testing::Bool(),
                         [](const auto& info) { return info.param ? "check_only" : "timed"; });

TEST(HiddenBudget, ASlowPublicTurnBuysNoMoreThanThePublicTotal) {
  const Problem problem = Must(ParseProblem("twice", SmallPack()));
  const PublicCosts costs{.slowest_mean_turn = absl::Seconds(1), .total_limit = absl::Seconds(30)};

  EXPECT_EQ(BudgetFor(problem, 100, costs).turns, absl::Seconds(30));
}

TEST(HiddenBudget, CountsTheRepeatsOfAProblemThatDemandsThem) {
  Problem problem = Must(ParseProblem("twice", SmallPack()));
  const PublicCosts costs{.slowest_mean_turn = absl::Seconds(1)};
  EXPECT_EQ(BudgetFor(problem, 3, costs).turns, absl::Seconds(2 * 3 * 2));

  problem.rule.repeatable = true;
  EXPECT_EQ(BudgetFor(problem, 3, costs).turns, absl::Seconds(2 * 3 * 4));
}

}  // namespace
}  // namespace kernseal
