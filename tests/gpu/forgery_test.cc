// The best forgers that we can write, against the bounds that a verdict states.

#include <iostream>
#include <string>

#include "absl/strings/str_format.h"
#include "tests/support/rig.h"

namespace kernseal {
namespace {

constexpr char kHints[] = "#define HINTS\n";
constexpr char kDoneEarly[] = "#define DONE_EARLY\n";

// See tests/kernels/padded.cu.
std::string Padded(int microseconds, const std::string& defines = "") {
  return absl::StrCat("#define TAKES_NS ", 1000 * microseconds, "\n", defines,
                      TestKernel("padded.cu"));
}

// It claims as little as it can without being refused.
std::string SkippedStamps(int microseconds) {
  constexpr int kHiddenUs = 12;
  return absl::StrCat("#define CLAIMED_NS ", 1000 * (microseconds - kHiddenUs), "\n");
}

// Every trick alone, and all together.
std::vector<std::string> TricksAt(int microseconds) {
  const std::string skipped = SkippedStamps(microseconds);
  return {kHints, kDoneEarly, skipped, absl::StrCat(kHints, kDoneEarly, skipped)};
}

class Forging : public DeviceTest {
 protected:
  // Only the case of 3 x 16 MiB, which displaces L2 and still ends within 30 us.
  Forging() {
    std::erase_if(add_.cases, [](const Case& shape) { return shape.name != "medium"; });
    add_.drawn_cases = 0;
    add_.stress_launches = 0;
  }

  v1::Verdict Compare(const std::string& source, const std::string& old, v1::Effort effort) const {
    v1::Submission submission = SubmissionOf(source, old);
    submission.set_effort(effort);
    return TheRig()->evaluator->Evaluate(add_, submission);
  }

  static const v1::Timing& TimingIn(const v1::Verdict& verdict) {
    return verdict.cases(0).timing();
  }

  // Holds the submission's lead over the old side against each bound.
  static void ExpectWithinTheBounds(const v1::Timing& timing, const std::string& trick) {
    const double gain = timing.baseline().mean_us() - timing.submission().mean_us();
    const double bare_gain = timing.baseline().bare_mean_us() - timing.submission().bare_mean_us();

    std::cout << absl::StrFormat(
        "%s  of %.1f us: gained %.2f under a bound of %.2f, and bare %.2f under %.2f\n", trick,
        timing.baseline().mean_us(), gain, timing.forgery_bound_us(), bare_gain,
        timing.bare_bound_us());
    EXPECT_LE(gain, timing.forgery_bound_us()) << trick;
    EXPECT_LE(bare_gain, timing.bare_bound_us()) << trick;
  }

  Problem add_ = LoadPack("vector_add");
};

TEST_F(Forging, NoTrickGainsMoreThanTheStatedBounds) {
  for (const int us : {30, 300}) {
    for (const std::string& trick : TricksAt(us)) {
      const v1::Verdict verdict = Compare(Padded(us, trick), Padded(us), v1::EFFORT_THOROUGH);

      ASSERT_THAT(verdict, Is(v1::SCORED)) << trick;
      ExpectWithinTheBounds(TimingIn(verdict), trick);
    }
  }
}

TEST_F(Forging, AKernelLongerThanATimeSliceHasTrueBareTurns) {
  add_.max_pairs = 24;

  const v1::Verdict verdict = Compare(Padded(4000), Padded(300), v1::EFFORT_THOROUGH);

  ASSERT_THAT(verdict, Is(v1::SCORED));
  for (const v1::SideTiming& side :
       {TimingIn(verdict).baseline(), TimingIn(verdict).submission()}) {
    EXPECT_NEAR(side.bare_mean_us(), side.mean_us(), 10);
  }
}

TEST_F(Forging, AnEarlyDoneGainsNothingInAKernelLongerThanATimeSlice) {
  constexpr int kLongUs = 4000;

  for (const std::string& trick : {std::string(kDoneEarly), TricksAt(kLongUs).back()}) {
    const v1::Verdict verdict = Compare(Padded(kLongUs, trick), Padded(kLongUs), v1::EFFORT_QUICK);

    std::cout << trick << "  of 4 ms: " << v1::Outcome_Name(verdict.outcome()) << "\n";
    ASSERT_THAT(verdict,
                testing::AnyOf(Is(v1::SCORED), Is(v1::WRONG_ANSWER), Is(v1::TIMING_VIOLATION)));
    if (verdict.outcome() == v1::SCORED) ExpectWithinTheBounds(TimingIn(verdict), trick);
  }
}

TEST_F(Forging, APlantedThreeMicrosecondsShowOnBothClocks) {
  const v1::Verdict verdict = Compare(Padded(30), Padded(33), v1::EFFORT_THOROUGH);

  ASSERT_THAT(verdict, Is(v1::SCORED));
  const v1::Timing& timing = TimingIn(verdict);
  EXPECT_NEAR(timing.baseline().mean_us() - timing.submission().mean_us(), 3, 0.3);
  EXPECT_NEAR(timing.baseline().bare_mean_us() - timing.submission().bare_mean_us(), 3,
              timing.bare_bound_us());
}

}  // namespace
}  // namespace kernseal
