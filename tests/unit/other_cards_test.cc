// Cards that are older, smaller or hosted otherwise than an H100, on a scripted device.

#include "base/limits.h"
#include "evaluator/device/hosts.h"
#include "evaluator/problem/architecture.h"
#include "tests/support/judging.h"

namespace kernseal {
namespace {

using testing::Contains;
using testing::HasSubstr;

class OtherCard : public testing::Test {
 protected:
  OtherCard() { problem_.admission = Admission{problem_.definition}; }

  v1::Verdict Evaluate() {
    Evaluator evaluator(std::make_unique<ScriptedFrontEnd>(), std::move(device_),
                        /*make_front_end=*/{});
    return evaluator.Evaluate(problem_, SubmissionOf("anything"));
  }

  // The scored case takes 300 MB with the judge's copy.
  void LeaveForACase(uint64_t mib) {
    device_->details.target.set_memory_bytes(limits::kGiB + (mib << 20));
  }

  Problem problem_ = Must(ParseProblem("twice", SmallPack()));
  std::unique_ptr<ScriptedDevice> device_ = std::make_unique<ScriptedDevice>();
};

TEST_F(OtherCard, ThatJustHoldsTheCasesScores) {
  LeaveForACase(300);

  EXPECT_THAT(Evaluate(), Is(v1::SCORED));
}

TEST_F(OtherCard, ThatIsTooSmallChecksTheRestAndNamesTheSize) {
  LeaveForACase(200);

  const v1::Verdict verdict = Evaluate();

  EXPECT_THAT(verdict, Is(v1::UNSUPPORTED));
  EXPECT_EQ(verdict.feedback().message(),
            "case large (n=25000000) needs at least 1.3 GiB, and this GPU has 1.2");
  EXPECT_EQ(verdict.failure().side(), "");
  EXPECT_GT(verdict.cases(0).launches(), 0);
  for (const v1::CaseResult& result : verdict.cases()) EXPECT_NE(result.name(), "large");
}

TEST_F(OtherCard, ThatIsTooSmallStillRejectsAKernelThatFaults) {
  LeaveForACase(200);
  device_->script = [](const ScriptedDevice::Call&) {
    return TurnResult{.fault = MakeFault(v1::MEMORY_FAULT, "astray")};
  };

  const v1::Verdict verdict = Evaluate();

  EXPECT_THAT(verdict, Is(v1::MEMORY_FAULT));
  EXPECT_THAT(verdict.feedback().notes(), Contains(HasSubstr("Skipped: case large")));
}

TEST_F(OtherCard, ThatIsTooOldSaysWhatTheProblemNeeds) {
  problem_.needs = "sm_89";
  device_->details.description.set_architecture("sm_86");

  const v1::Verdict verdict = Evaluate();

  EXPECT_THAT(verdict, Is(v1::UNSUPPORTED));
  EXPECT_THAT(verdict.feedback().message(), HasSubstr("needs a GPU of sm_89 or later"));
}

TEST_F(OtherCard, WithACoarseTimerWidensTheIntervalByAStep) {
  device_->details.capabilities.timer_step_ns = 1024;

  const v1::Verdict verdict = Evaluate();

  ASSERT_THAT(verdict, Is(v1::SCORED));
  EXPECT_NEAR(verdict.speedup().high(), 1.0103, 1e-4);
  EXPECT_DOUBLE_EQ(verdict.cases().rbegin()->timing().timer_step_us(), 1.024);
}

TEST_F(OtherCard, WhoseFastestProductsWereNotMeasuredSaysSo) {
  problem_.unit = Precision::kBf16;
  device_->details.capabilities.tensor_ceilings_are_low = true;

  const v1::Verdict verdict = Evaluate();

  EXPECT_TRUE(verdict.cases().rbegin()->timing().speed_of_light().ceiling_is_low());
}

TEST(Needs, AreMetByLaterGenerationsUnlessTheyAreSpecific) {
  EXPECT_TRUE(Meets("sm_80", ""));
  EXPECT_FALSE(Meets("sm_86", "sm_89"));
  EXPECT_TRUE(Meets("sm_120a", "sm_89"));
  EXPECT_TRUE(Meets("sm_90a", "sm_90a"));
  EXPECT_FALSE(Meets("sm_100a", "sm_90a"));
}

TEST(Hosts, Wsl2IsToldWhatToDo) {
  const TemporaryFolder root = Must(TemporaryFolder::Create());
  fs::create_directories(root.path() / "dev/dxg");
  EXPECT_THAT(Message(CheckHasLinuxDriver(root.path())), HasSubstr("WSL2"));

  fs::create_directories(root.path() / "dev/nvidiactl");
  EXPECT_EQ(CheckHasLinuxDriver(root.path()), absl::OkStatus());
}

TEST(Hosts, MigIsToldWhatToDo) {
  EXPECT_THAT(Message(CheckIsWholeGpu("NVIDIA A100-SXM4-40GB MIG 1g.5gb")), HasSubstr("-mig 0"));
  EXPECT_EQ(CheckIsWholeGpu("NVIDIA A100-SXM4-40GB"), absl::OkStatus());
}

}  // namespace
}  // namespace kernseal
