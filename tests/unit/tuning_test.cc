// Tuning, through the whole evaluator on a scripted device.

#include <set>

#include "evaluator/problem/cases.h"
#include "tests/support/judging.h"

namespace kernseal {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

// A submission with two tuned kernels, "a" and "b", of three configurations each. A module is named
// after its choices, such as "a1 b0", and that is the side of the script's calls.
class TunableFrontEnd : public FrontEnd {
 public:
  absl::StatusOr<Build> Compile(const BuildRequest& request) override {
    if (request.origin == Origin::kTrusted) return ScriptedFrontEnd().Compile(request);

    std::map<std::string, int32_t> choices = request.choices;
    const std::string name = absl::StrCat("a", choices["a"], " b", choices["b"]);
    Build build = ScriptedDevice::SideNamed(name, false, request.scopes.size()).build;

    for (int scope = 0; scope < std::ssize(request.scopes); ++scope) {
      for (const auto& [kernel, chosen] : choices) {
        wire::Tunable& tunable = build.tunables.emplace_back();
        tunable.set_name(kernel);
        tunable.set_scope(scope);
        tunable.set_chosen(chosen);
        for (const char* text : {"N=0", "N=1", "N=2"}) tunable.add_configurations(text);
      }
    }
    return build;
  }
};

// Its scored cases are "large" and "other", and it has a hidden one. The baseline takes 100 us.
class Tuned : public testing::Test {
 protected:
  using Call = ScriptedDevice::Call;

  Tuned() {
    problem_.admission = Admission{problem_.definition};
    problem_.drawn_cases = 0;
    problem_.cases.push_back(
        Must(ResolveCase(problem_, {.name = "other", .scored = true, .dimensions = {{"n", 999}}})));
    problem_.hidden_time = absl::Milliseconds(100);
    problem_.hidden_cases = {
        Must(ResolveCase(problem_, {.name = "hidden-1", .dimensions = {{"n", 9}}}))};
  }

  v1::Verdict Evaluate(const std::function<TurnResult(const Call&)>& script) {
    auto device = std::make_unique<ScriptedDevice>();
    device->script = [&](const Call& call) {
      if (call.side == "baseline") return ScriptedDevice::Took(100);
      calls_.push_back(call);
      return script(call);
    };

    Evaluator evaluator(std::make_unique<TunableFrontEnd>(), std::move(device),
                        /*make_front_end=*/{});
    return evaluator.Evaluate(problem_, SubmissionOf("anything"));
  }

  // In "large" the best is a2 b1, at 50 us. In "other" it is a1 b1, at 200.
  static TurnResult TimeOf(const Call& call) {
    const bool is_large = call.case_name != "other";
    const bool has_best_a = call.side.starts_with(is_large ? "a2" : "a1");
    const bool has_best_b = call.side.ends_with("b1");
    return ScriptedDevice::Took((is_large ? 50 : 200) + (has_best_a ? 0 : 10) +
                                (has_best_b ? 0 : 5));
  }

  static TurnResult Faulting(v1::Outcome outcome) {
    return {.fault = MakeFault(outcome, "astray")};
  }

  std::set<std::string> SidesIn(const std::string& case_name) const {
    std::set<std::string> sides;
    for (const Call& call : calls_) {
      if (call.case_name == case_name) sides.insert(call.side);
    }
    return sides;
  }

  Problem problem_ = Must(ParseProblem("twice", SmallPack()));
  std::vector<Call> calls_;
};

TEST_F(Tuned, EachScoredCaseGetsItsOwnBestOfEachKernel) {
  const v1::Verdict verdict = Evaluate(TimeOf);

  ASSERT_THAT(verdict, Is(v1::SCORED));
  ASSERT_EQ(verdict.cases_size(), 3);
  EXPECT_DOUBLE_EQ(verdict.cases(1).timing().submission().mean_us(), 50);
  EXPECT_DOUBLE_EQ(verdict.cases(2).timing().submission().mean_us(), 200);
  EXPECT_EQ(verdict.cases(1).choices(0).index(), 2);
  EXPECT_EQ(verdict.cases(2).choices(0).index(), 1);

  EXPECT_NEAR(verdict.speedup().value(), 1, 1e-9);
  EXPECT_EQ(verdict.comparison(), v1::INDISTINGUISHABLE);

  const v1::Tuning& tuning = verdict.feedback().tunings(0);
  EXPECT_EQ(tuning.name() + " " + tuning.case_name(), "a large");
  EXPECT_DOUBLE_EQ(tuning.trials(0).time_us(), 65);
  EXPECT_DOUBLE_EQ(tuning.trials(2).time_us(), 55);
  EXPECT_TRUE(tuning.trials(2).chosen());
}

TEST_F(Tuned, EveryWinnerMeetsTheUnscoredAndTheHiddenCasesOnNewInputs) {
  ASSERT_THAT(Evaluate(TimeOf), Is(v1::SCORED));

  EXPECT_THAT(SidesIn("small"), ElementsAre("a1 b1", "a2 b1"));
  EXPECT_THAT(SidesIn("hidden-1"), ElementsAre("a1 b1", "a2 b1"));

  std::set<std::string> keys;
  for (const Call& call : calls_) keys.insert(call.turn.key);
  EXPECT_EQ(keys.size(), calls_.size());
}

TEST_F(Tuned, LuckInATrialEarnsNothing) {
  const v1::Verdict verdict = Evaluate([](const Call& call) {
    const bool is_trial_of_a1 = call.side == "a1 b0" && call.runner == 1;
    return ScriptedDevice::Took(is_trial_of_a1 ? 60 : 100);
  });

  ASSERT_THAT(verdict, Is(v1::SCORED));
  EXPECT_EQ(verdict.cases(1).choices(0).index(), 1);
  EXPECT_DOUBLE_EQ(verdict.speedup().value(), 1);
}

TEST_F(Tuned, AFaultOfALoserIsNamed) {
  const v1::Verdict verdict = Evaluate([](const Call& call) {
    return call.side == "a0 b2" ? Faulting(v1::MEMORY_FAULT) : TimeOf(call);
  });

  EXPECT_THAT(verdict, Is(v1::MEMORY_FAULT));
  EXPECT_THAT(verdict.feedback().message(), StartsWith("with b at N=2: case large"));
  EXPECT_EQ(verdict.failure().choices(0).index(), 2);
  EXPECT_EQ(verdict.feedback().tunings(0).trials(0).time_us(), 0);
}

TEST_F(Tuned, AFaultOfTheSecondWinnerIsNamed) {
  const v1::Verdict verdict = Evaluate([](const Call& call) {
    const bool faults = call.side == "a1 b1" && call.case_name == "small";
    return faults ? Faulting(v1::RUNTIME_ERROR) : TimeOf(call);
  });

  EXPECT_THAT(verdict, Is(v1::RUNTIME_ERROR));
  EXPECT_THAT(verdict.feedback().message(), StartsWith("with a at N=1; b at N=1: case small"));
  EXPECT_FALSE(verdict.has_speedup());
}

TEST_F(Tuned, AConfigurationThatIsTooSlowIsPassedOver) {
  const v1::Verdict verdict = Evaluate([](const Call& call) {
    return call.side.starts_with("a2") ? Faulting(v1::TIME_LIMIT) : TimeOf(call);
  });

  ASSERT_THAT(verdict, Is(v1::SCORED));
  EXPECT_THAT(verdict.feedback().tunings(0).trials(2).note(), HasSubstr("astray"));
}

}  // namespace
}  // namespace kernseal
