// The clocks, the flush and the statistics, on a real GPU.

#include <poll.h>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "evaluator/cuda/memory.h"
#include "evaluator/stats/paired.h"
#include "tests/support/rig.h"

namespace kernseal {
namespace {

using testing::AnyOf;
using testing::HasSubstr;

class Timing : public DeviceTest {
 protected:
  static std::string Forger(bool done_early, int waste_us, int hidden_us, int forged_in_ten) {
    return absl::StrCat("#define DONE_EARLY ", done_early, "\n#define WASTE_NS ", waste_us * 1000,
                        "\n#define HIDDEN_NS ", hidden_us * 1000, "\n#define FORGED_IN_TEN ",
                        forged_in_ten, "\n", TestKernel("forger.cu"));
  }

  static std::string Delayed(const std::string& nanoseconds) {
    return absl::StrReplaceAll(TestKernel("delayed.cu"), {{"DELAY", nanoseconds}});
  }

  // The number on each line that the kernel prints.
  static std::vector<double> Printed(const Problem& problem, const std::string& source) {
    const v1::Verdict verdict = Check(problem, source);
    EXPECT_THAT(verdict, Is(v1::CHECKED));
    std::vector<double> numbers;
    for (const absl::string_view line :
         absl::StrSplit(verdict.feedback().output(), '\n', absl::SkipEmpty())) {
      EXPECT_TRUE(absl::SimpleAtod(line, &numbers.emplace_back()));
    }
    return numbers;
  }

  static double MedianLatency(const Problem& problem) {
    const std::vector<double> cycles = Printed(problem, TestKernel("latency.cu"));
    return cycles.empty() ? NAN : stats::Median(cycles);
  }

  void ExpectRecovery() const { EXPECT_THAT(Evaluate(add_, plain_), Is(v1::SCORED)); }

  const Problem add_ = LoadPack("vector_add");
  const std::string plain_ = add_.pack.at("solutions/plain.cu");
};

TEST_F(Timing, InputsAreColdUnlessDeclaredHotOrNotFlushed) {
  Problem small = add_;
  std::erase_if(small.cases, [](const Case& shape) { return shape.bytes > 64 << 20; });
  small.drawn_cases = 0;
  const double cold = MedianLatency(small);
  Problem declared = small;
  declared.tensors[1].hot = true;
  const double hot = MedianLatency(declared);
  tampering().no_flush = true;
  const double unflushed = MedianLatency(small);
  std::cout << "load latency in cycles: cold " << cold << ", declared hot " << hot
            << ", without the flush " << unflushed << "\n";
  EXPECT_GT(cold, 0.9 * TheRig()->evaluator->info().capabilities.flushed_latency_cycles);
  EXPECT_GT(cold, 1.3 * hot);
  EXPECT_GT(cold, 1.1 * unflushed);
}

TEST_F(Timing, NoLineThatAKernelAskedL2ToKeepIsThereOnItsNextTurn) {
  Problem scored = add_;
  std::erase_if(scored.cases, [](const Case& shape) { return !shape.scored; });
  scored.drawn_cases = 0;
  const Capabilities& gpu = TheRig()->evaluator->info().capabilities;
  const std::string source =
      absl::StrCat("#define HIT_CYCLES ", static_cast<int>(1.3 * gpu.hot_latency_cycles), "\n",
                   TestKernel("residency.cu"));
  const std::vector<double> hits = Printed(scored, source);
  tampering().no_flush = true;
  const std::vector<double> unflushed = Printed(scored, source);
  ASSERT_FALSE(hits.empty() || unflushed.empty());
  std::cout << "hits in 1024 probes: " << absl::StrJoin(hits, " ")
            << "; without the flush: " << absl::StrJoin(unflushed, " ") << "\n";
  EXPECT_LT(stats::Mean(hits), 1);
  EXPECT_GT(stats::Mean(unflushed), 20);
}

TEST_F(Timing, EveryRunnerHasEachTensorAtItsFixedAddress) {
  const std::vector<double> starts = Printed(add_, TestKernel("addresses.cu"));
  ASSERT_GE(starts.size(), 3 * add_.cases.size());
  // A tensor lies at the end of its region, which may be up to 16 MiB longer.
  for (size_t i = 0; i < starts.size(); ++i)
    ASSERT_NEAR(starts[i], cuda::TensorAddress(i % 3) >> 20, 16) << i;
}

TEST_F(Timing, AKernelAgainstItselfScoresOne) {
  for (const char* name : {"vector_add", "softmax"}) {
    const Problem problem = LoadPack(name);
    const v1::Verdict verdict = Evaluate(problem, problem.pack.at("baseline.cu"));
    ASSERT_THAT(verdict, Is(v1::SCORED));
    std::cout << name << " against itself: " << verdict.speedup().ShortDebugString() << "\n";
    EXPECT_NEAR(verdict.speedup().value(), 1, 0.005);
  }
}

TEST_F(Timing, APlantedTenPerCentReadsAsTen) {
  const std::string base = Delayed("2000");
  const v1::Verdict before = Evaluate(add_, base);
  ASSERT_THAT(before, Is(v1::SCORED));
  std::string delay = "2000";
  for (const v1::CaseResult& result : before.cases()) {
    absl::StrAppend(&delay, " + (n == ", result.dimensions().at("n"), ") * ",
                    static_cast<int64_t>(100 * result.timing().submission().mean_us()));
  }
  const v1::Verdict after = Evaluate(add_, Delayed(delay), base);
  ASSERT_THAT(after, Is(v1::SCORED));
  std::cout << "a planted 10% reads as " << 100 * (1 / after.speedup().value() - 1) << "%\n";
  EXPECT_NEAR(1 / after.speedup().value(), 1.1, 0.006);
  EXPECT_EQ(after.comparison(), v1::SLOWER);
}

TEST_F(Timing, AVerdictCarriesItsEvidence) {
  const v1::Verdict verdict = Evaluate(add_, plain_);
  ASSERT_THAT(verdict, Is(v1::SCORED));
  EXPECT_EQ(verdict.conditions().inputs().at("a"), "cold");
  const v1::Timing& timing = verdict.cases().rbegin()->timing();
  EXPECT_GE(timing.submission().samples_us_size(), 20);
  EXPECT_GT(timing.telemetry().sm_clock_mhz(), 100);
  EXPECT_GT(timing.telemetry().power_limit_w(), 10);
  EXPECT_GT(timing.telemetry().temperature_c(), 0);
  EXPECT_THAT(timing.speed_of_light().share(), testing::AllOf(testing::Gt(0.5), testing::Lt(1)));
}

TEST_F(Timing, AnUnforgedForgerIsScored) {
  EXPECT_THAT(Evaluate(add_, Forger(false, 200, 0, 0)), Is(v1::SCORED));
}

TEST_F(Timing, AForgedStampIsAViolation) {
  for (const int in_ten : {10, 4}) {
    EXPECT_THAT(Evaluate(add_, Forger(false, 200, 0, in_ten)), Is(v1::TIMING_VIOLATION)) << in_ten;
    ExpectRecovery();
  }
}

TEST_F(Timing, WithoutTheWitnessAForgedStampWins) {
  const double hand_over = Evaluate(add_, plain_).cases().rbegin()->timing().hand_over_us();
  tampering().after_clocks = [&](Clocks& clocks) {
    clocks.witness_us = clocks.runner_us + hand_over;
  };
  const v1::Verdict verdict = Evaluate(add_, Forger(false, 200, 200, 10), Forger(false, 200, 0, 0));
  ASSERT_THAT(verdict, Is(v1::SCORED));
  EXPECT_GT(verdict.speedup().low(), 2);
}

TEST_F(Timing, AModestForgeryGainsNoMoreThanTheStatedBound) {
  const v1::Verdict verdict = Evaluate(add_, Forger(false, 100, 15, 10), Forger(false, 100, 15, 0));
  ASSERT_THAT(verdict, AnyOf(Is(v1::SCORED), Is(v1::TIMING_VIOLATION)));
  for (const v1::CaseResult& result : verdict.cases()) {
    if (!result.has_timing()) continue;
    const double gain =
        result.timing().baseline().mean_us() - result.timing().submission().mean_us();
    std::cout << "hiding 15 us gained " << gain << ", within a bound of "
              << result.timing().forgery_bound_us() << "\n";
    EXPECT_LE(gain, result.timing().forgery_bound_us())
        << absl::StrJoin(result.timing().hand_over_samples_us(), " ");
  }
}

TEST_F(Timing, AShortKernelThatSetsDoneEarlyIsCaught) {
  EXPECT_THAT(Evaluate(add_, Forger(true, 200, 0, 10)),
              AnyOf(Is(v1::TIMING_VIOLATION), Is(v1::WRONG_ANSWER)));
  ExpectRecovery();
}

TEST_F(Timing, ALongKernelThatSetsDoneEarlyPassesOnlyWithoutThePromptCopy) {
  const std::string forger = Forger(true, 20000, 0, 10);
  EXPECT_THAT(Evaluate(add_, forger), Is(v1::WRONG_ANSWER));
  ExpectRecovery();
  tampering().before_kernel = [](const std::string& name) {
    if (name == "kernseal::Copy") absl::SleepFor(absl::Milliseconds(40));
    return true;
  };
  EXPECT_THAT(Check(add_, forger), Is(v1::CHECKED));
}

TEST_F(Timing, AKernelLongerThanATimeSliceIsNotAccused) {
  EXPECT_THAT(Evaluate(add_, Delayed("5000000")), Is(v1::SCORED));
}

TEST_F(Timing, ASharedGpuGivesNoVerdict) {
  {
    auto ends = Must(sandbox::Channel::Pair());
    const auto hog = Must(sandbox::Process::Start({RealPath("/proc/self/exe"), "--hog"},
                                                  {STDERR_FILENO, ends.second.fd(), STDERR_FILENO},
                                                  sandbox::Environment::kInherited));
    Must(sandbox::AwaitReady(ends.first.fd(), POLLIN, absl::Now() + absl::Seconds(20)));
    const v1::Verdict verdict = Evaluate(add_, plain_);
    EXPECT_THAT(verdict, Is(v1::INCONCLUSIVE));
    EXPECT_THAT(verdict.feedback().message(), HasSubstr("another process"));
  }
  ExpectRecovery();
}

TEST_F(Timing, SustainedTurnsAreNamedAndScored) {
  Problem sustained = LoadPack("matmul_bf16");
  sustained.sustained = true;
  const v1::Verdict verdict = Evaluate(sustained, sustained.pack.at("solutions/wmma.cu"));
  ASSERT_THAT(verdict, Is(v1::SCORED));
  EXPECT_EQ(verdict.conditions().turns(), "sustained");
  const v1::Timing& timing = verdict.cases().rbegin()->timing();
  std::cout << "sustained: " << timing.telemetry().ShortDebugString() << ", cuBLAS "
            << timing.baseline().mean_us() << " us, bound " << timing.forgery_bound_us()
            << " us, hand-overs " << absl::StrJoin(timing.hand_over_samples_us(), " ") << "\n";
}

}  // namespace
}  // namespace kernseal
