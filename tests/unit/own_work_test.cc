// Who did the work: the check for idle kernels, and the share of a submission's own.

#include "tests/support/judging.h"

namespace kernseal {
namespace {

using testing::HasSubstr;

// The submission has an operator and then a kernel, and takes 100 us. The runner that has only the
// operator belongs to no side.
class OwnWork : public Judging {
 protected:
  OwnWork() {
    compiled_.checks_own_work = true;
    for (wire::LaunchList& list : compiled_.submission.build.lists) {
      list.add_steps()->mutable_call()->set_name("conv2d");
      list.add_steps()->mutable_launch();
    }
  }

  void ScriptLibraryAlone(const Script& script) {
    device_.script = [script](const Call& call) {
      return call.side.empty() ? script(call) : Took(100);
    };
  }

  static TurnResult WrongAfter(double us) {
    TurnResult result = Took(us);
    result.check.errors[0].element = INFINITY;
    return result;
  }
};

TEST_F(OwnWork, KernelsThatNoProfileNeedsAreForbidden) {
  ScriptLibraryAlone([](const Call&) { return Took(90); });

  const v1::Verdict verdict = Verdict();

  EXPECT_THAT(verdict, Is(v1::FORBIDDEN));
  EXPECT_THAT(verdict.feedback().message(), HasSubstr("with conv2d"));
  EXPECT_EQ(verdict.failure().case_name(), "large");

  compiled_.checks_own_work = false;
  EXPECT_THAT(Verdict(), Is(v1::SCORED));
}

TEST_F(OwnWork, AKernelThatOneProfileNeedsEarnsItsShare) {
  ScriptLibraryAlone(
      [](const Call& call) { return call.turn.profile == 1 ? WrongAfter(75) : Took(75); });

  const v1::Verdict verdict = Verdict();

  EXPECT_THAT(verdict, Is(v1::SCORED));
  EXPECT_DOUBLE_EQ(verdict.own_share(), 0.25);
  EXPECT_DOUBLE_EQ(TimingOf(verdict).library_us(), 75);
}

TEST_F(OwnWork, AProblemCanAskForALargerShare) {
  ScriptLibraryAlone([](const Call&) { return WrongAfter(75); });

  problem_.libraries.min_own_share = 0.2;
  EXPECT_THAT(Verdict(), Is(v1::SCORED));

  problem_.libraries.min_own_share = 0.3;
  const v1::Verdict verdict = Verdict();
  EXPECT_THAT(verdict, Is(v1::FORBIDDEN));
  EXPECT_THAT(verdict.feedback().message(), HasSubstr("take 25.0% of its time"));
}

TEST_F(OwnWork, AFaultWithoutTheKernelsConvictsNobodyAndEarnsNothing) {
  ScriptLibraryAlone(
      [](const Call&) { return TurnResult{.fault = MakeFault(v1::RUNTIME_ERROR, "")}; });

  const v1::Verdict verdict = Verdict();

  EXPECT_THAT(verdict, Is(v1::SCORED));
  EXPECT_TRUE(verdict.has_own_share());
  EXPECT_EQ(verdict.own_share(), 0);
}

TEST_F(OwnWork, WithoutLibraryStepsAllIsOwnAndNoOtherRunnerStarts) {
  for (wire::LaunchList& list : compiled_.submission.build.lists)
    list.mutable_steps()->DeleteSubrange(0, 1);

  EXPECT_EQ(Verdict().own_share(), 1);
  EXPECT_FALSE(device_.runners.contains(""));
}

}  // namespace
}  // namespace kernseal
