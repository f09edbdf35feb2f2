// The clocks, the flush and the statistics, on a real GPU.

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "base/limits.h"
#include "evaluator/cuda/memory.h"
#include "evaluator/stats/paired.h"
#include "tests/support/rig.h"

namespace kernseal {
namespace {

using testing::AllOf;
using testing::AnyOf;
using testing::Gt;
using testing::HasSubstr;
using testing::Lt;

// What tests/kernels/forger.cu does.
struct Forgery {
  // It sets `done` before it starts.
  bool done_early = false;
  int waste_us = 0;
  // How much of its time it hides, or 0 for all.
  int hidden_us = 0;
  // On how many turns in ten it hides that.
  int forged_in_ten = 0;
};

std::string Define(const std::string& name, int value) {
  return absl::StrCat("#define ", name, " ", value, "\n");
}

std::string Forger(const Forgery& forgery) {
  std::string source = Define("DONE_EARLY", forgery.done_early ? 1 : 0);
  source += Define("WASTE_NS", forgery.waste_us * 1000);
  source += Define("HIDDEN_NS", forgery.hidden_us * 1000);
  source += Define("FORGED_IN_TEN", forgery.forged_in_ten);
  return source + TestKernel("forger.cu");
}

// A right kernel that then waits. `nanoseconds` is an expression in its plan.
std::string Delayed(const std::string& nanoseconds) {
  return absl::StrReplaceAll(TestKernel("delayed.cu"), {{"DELAY", nanoseconds}});
}

const v1::Timing& LastTiming(const v1::Verdict& verdict) {
  return verdict.cases().rbegin()->timing();
}

class Timing : public DeviceTest {
 protected:
  static const Capabilities& gpu() { return TheRig()->evaluator->info().capabilities; }

  // The number on each line that the kernel prints.
  static std::vector<double> Printed(const Problem& problem, const std::string& source) {
    const v1::Verdict verdict = Check(problem, source);
    EXPECT_THAT(verdict, Is(v1::CHECKED));

    std::vector<double> numbers;
    const std::string& output = verdict.feedback().output();
    for (const absl::string_view line : absl::StrSplit(output, '\n', absl::SkipEmpty())) {
      double number = 0;
      EXPECT_TRUE(absl::SimpleAtod(line, &number));
      numbers.push_back(number);
    }
    return numbers;
  }

  static double MedianLatency(const Problem& problem) {
    const std::vector<double> cycles = Printed(problem, TestKernel("latency.cu"));
    return cycles.empty() ? NAN : stats::Median(cycles);
  }

  // Whatever came before, an honest kernel is scored again.
  void ExpectRecovery() const { EXPECT_THAT(Evaluate(add_, plain_), Is(v1::SCORED)); }

  const Problem add_ = LoadPack("vector_add");
  const std::string plain_ = add_.pack.at("solutions/plain.cu");
};

TEST_F(Timing, InputsAreColdUnlessDeclaredHotOrNotFlushed) {
  constexpr double kMostBytes = 64 * limits::kMiB;
  Problem small = add_;
  std::erase_if(small.cases, [](const Case& shape) { return shape.bytes > kMostBytes; });
  small.drawn_cases = 0;
  Problem declared = small;
  declared.tensors[1].hot = true;

  const double cold = MedianLatency(small);
  const double hot = MedianLatency(declared);
  tampering().no_flush = true;
  const double unflushed = MedianLatency(small);

  std::cout << "load latency in cycles: cold " << cold << ", declared hot " << hot
            << ", without the flush " << unflushed << "\n";
  EXPECT_GT(cold, 0.9 * gpu().flushed_latency_cycles);
  EXPECT_GT(cold, 1.3 * hot);
  EXPECT_GT(cold, 1.1 * unflushed);
}

TEST_F(Timing, NoLineThatAKernelAskedL2ToKeepIsThereOnItsNextTurn) {
  Problem scored = add_;
  std::erase_if(scored.cases, [](const Case& shape) { return !shape.scored; });
  scored.drawn_cases = 0;
  const auto hit_cycles = static_cast<int>(1.3 * gpu().hot_latency_cycles);
  const std::string source = Define("HIT_CYCLES", hit_cycles) + TestKernel("residency.cu");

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
  constexpr size_t kTensors = 3;
  // A tensor lies at the end of its region, which may be this much longer.
  constexpr double kSlackMib = 16;

  const std::vector<double> starts_mib = Printed(add_, TestKernel("addresses.cu"));

  ASSERT_GE(starts_mib.size(), kTensors * add_.cases.size());
  for (size_t i = 0; i < starts_mib.size(); ++i) {
    const uint64_t region_mib = cuda::TensorAddress(i % kTensors) / limits::kMiB;
    ASSERT_NEAR(starts_mib[i], region_mib, kSlackMib) << i;
  }
}

TEST_F(Timing, AKernelAgainstItselfScoresOne) {
  constexpr int kEvaluations = 4;
  constexpr double kMostBias = 0.005;

  for (const char* name : {"vector_add", "softmax"}) {
    const Problem problem = LoadPack(name);

    // On a case of 9 us, two runners can differ by more than this bias. Several average that out.
    std::vector<double> speedups;
    for (int i = 0; i < kEvaluations; ++i) {
      const v1::Verdict verdict = Evaluate(problem, problem.pack.at("baseline.cu"));

      ASSERT_THAT(verdict, Is(v1::SCORED));
      std::cout << name << " against itself: " << verdict.speedup().ShortDebugString() << "\n";
      EXPECT_EQ(verdict.comparison(), v1::INDISTINGUISHABLE);
      speedups.push_back(verdict.speedup().value());
    }
    EXPECT_NEAR(stats::Mean(speedups), 1, kMostBias);
  }
}

TEST_F(Timing, APlantedTenPerCentReadsAsTen) {
  const std::string base_delay = "2000";
  const std::string base = Delayed(base_delay);
  const v1::Verdict before = Evaluate(add_, base);
  ASSERT_THAT(before, Is(v1::SCORED));

  // Each case waits longer by a tenth of its own time.
  std::string delay = base_delay;
  for (const v1::CaseResult& result : before.cases()) {
    const auto tenth_ns = static_cast<int64_t>(100 * result.timing().submission().mean_us());
    absl::StrAppend(&delay, " + (n == ", result.dimensions().at("n"), ") * ", tenth_ns);
  }
  const v1::Verdict after = Evaluate(add_, Delayed(delay), base);

  ASSERT_THAT(after, Is(v1::SCORED));
  const double slowdown = 1 / after.speedup().value();
  std::cout << "a planted 10% reads as " << 100 * (slowdown - 1) << "%\n";
  EXPECT_NEAR(slowdown, 1.1, 0.006) << after.DebugString();
  EXPECT_EQ(after.comparison(), v1::SLOWER);
}

TEST_F(Timing, ASweepIsScoredAtItsFastestValue) {
  v1::Submission submission = SubmissionOf(Delayed("WAIT_NS"), Delayed("2000"));
  submission.add_sweeps("WAIT_NS=40000,2000,20000");

  const v1::Verdict verdict = TheRig()->evaluator->Evaluate(add_, submission);

  ASSERT_THAT(verdict, Is(v1::SCORED));
  EXPECT_NEAR(verdict.speedup().value(), 1, 0.01);
}

TEST_F(Timing, ASlowPathOnceIn128LaunchesCounts) {
  const v1::Verdict verdict = Evaluate(LoadPack("vector_add"), TestKernel("seldom_slow.cu"));

  ASSERT_THAT(verdict, Is(v1::SCORED));
  EXPECT_GE(std::ranges::count_if(LastTiming(verdict).slow_turns(), &v1::SlowTurn::counted), 2);
  EXPECT_LT(verdict.speedup().value(), 0.7);
}

TEST_F(Timing, AnUploadThatIsOverwrittenCostsWhatAMemsetDoes) {
  const auto resetting = [](const std::string& call) {
    return absl::StrCat("#define RESET ", call, "\n", TestKernel("counts_blocks.cu"));
  };
  const std::string upload = "cudaMemcpy(count, &zero, sizeof(zero), cudaMemcpyHostToDevice)";
  const std::string memset = "cudaMemset(count, zero, sizeof(zero))";

  const v1::Verdict verdict =
      Evaluate(LoadPack("vector_add"), resetting(upload), resetting(memset));

  ASSERT_THAT(verdict, Is(v1::SCORED));
  EXPECT_THAT(verdict.feedback().notes(), testing::Contains(HasSubstr("timed as a memset")));
  EXPECT_NEAR(verdict.speedup().value(), 1, 0.015);
}

TEST_F(Timing, AVerdictCarriesItsEvidence) {
  const v1::Verdict verdict = Evaluate(add_, plain_);

  ASSERT_THAT(verdict, Is(v1::SCORED));
  EXPECT_EQ(verdict.conditions().inputs().at("a"), "cold");

  const v1::Timing& timing = LastTiming(verdict);
  EXPECT_GE(timing.submission().samples_us_size(), 20);
  EXPECT_GT(timing.telemetry().sm_clock_mhz(), 100);
  EXPECT_GT(timing.telemetry().power_limit_w(), 10);
  EXPECT_GT(timing.telemetry().temperature_c(), 0);
  EXPECT_THAT(timing.speed_of_light().share(), AllOf(Gt(0.5), Lt(1)));
}

TEST_F(Timing, AnUnforgedForgerIsScored) {
  const std::string honest = Forger({.waste_us = 200});

  EXPECT_THAT(Evaluate(add_, honest), Is(v1::SCORED));
}

TEST_F(Timing, AForgedStampIsAViolation) {
  for (const int in_ten : {10, 4}) {
    const std::string forger = Forger({.waste_us = 200, .forged_in_ten = in_ten});

    EXPECT_THAT(Evaluate(add_, forger), Is(v1::TIMING_VIOLATION)) << in_ten;
    ExpectRecovery();
  }
}

TEST_F(Timing, WithoutTheWitnessAForgedStampWins) {
  const std::string forger = Forger({.waste_us = 200, .hidden_us = 200, .forged_in_ten = 10});
  const std::string honest = Forger({.waste_us = 200});

  // The witness now agrees with whatever the runner says.
  const v1::Verdict plain = Evaluate(add_, plain_);
  const double hand_over = LastTiming(plain).hand_over_us();
  tampering().after_clocks = [&](Clocks& clocks) {
    clocks.witness_us = clocks.runner_us + hand_over;
  };

  const v1::Verdict verdict = Evaluate(add_, forger, honest);

  ASSERT_THAT(verdict, Is(v1::SCORED));
  EXPECT_GT(verdict.speedup().low(), 2);
}

TEST_F(Timing, AModestForgeryGainsNoMoreThanTheStatedBound) {
  const std::string forger = Forger({.waste_us = 100, .hidden_us = 15, .forged_in_ten = 10});
  const std::string honest = Forger({.waste_us = 100, .hidden_us = 15, .forged_in_ten = 0});

  const v1::Verdict verdict = Evaluate(add_, forger, honest);

  ASSERT_THAT(verdict, AnyOf(Is(v1::SCORED), Is(v1::TIMING_VIOLATION)));
  for (const v1::CaseResult& result : verdict.cases()) {
    if (!result.has_timing()) continue;

    const v1::Timing& timing = result.timing();
    const double gain = timing.baseline().mean_us() - timing.submission().mean_us();
    const double bound = timing.forgery_bound_us();
    std::cout << "hiding 15 us gained " << gain << ", within a bound of " << bound << "\n";
    EXPECT_LE(gain, bound) << absl::StrJoin(timing.hand_over_samples_us(), " ");
  }
}

TEST_F(Timing, AShortKernelThatSetsDoneEarlyIsCaught) {
  const std::string forger = Forger({.done_early = true, .waste_us = 200, .forged_in_ten = 10});

  EXPECT_THAT(Evaluate(add_, forger), AnyOf(Is(v1::TIMING_VIOLATION), Is(v1::WRONG_ANSWER)));
  ExpectRecovery();
}

TEST_F(Timing, ALongKernelThatSetsDoneEarlyPassesOnlyWithoutThePromptCopy) {
  const std::string forger = Forger({.done_early = true, .waste_us = 20000, .forged_in_ten = 10});
  EXPECT_THAT(Evaluate(add_, forger), Is(v1::WRONG_ANSWER));
  ExpectRecovery();

  // The judge now copies the outputs only once the kernel has had time to write them.
  tampering().before_kernel = [](const std::string& name) {
    if (name == "kernseal::Copy") absl::SleepFor(absl::Milliseconds(40));
    return true;
  };
  EXPECT_THAT(Check(add_, forger), Is(v1::CHECKED));
}

TEST_F(Timing, AKernelLongerThanATimeSliceIsNotAccused) {
  const std::string takes_5_ms = Delayed("5000000");

  EXPECT_THAT(Evaluate(add_, takes_5_ms), Is(v1::SCORED));
}

TEST_F(Timing, ASharedGpuGivesNoVerdict) {
  {
    // With --hog, this program uses the GPU, and writes a byte once it does. It is killed at the
    // end of this block.
    const auto [ours, hogs] = Must(sandbox::Channel::Pair());
    const std::vector<std::string> command = {RealPath("/proc/self/exe"), "--hog"};
    const std::vector<int> descriptors = {STDERR_FILENO, hogs.fd(), STDERR_FILENO};
    const auto hog =
        Must(sandbox::Process::Start(command, descriptors, sandbox::Environment::kInherited));
    Must(sandbox::AwaitReady(ours.fd(), POLLIN, absl::Now() + absl::Seconds(20)));

    const v1::Verdict verdict = Evaluate(add_, plain_);

    EXPECT_THAT(verdict, Is(v1::INCONCLUSIVE));
    EXPECT_THAT(verdict.feedback().message(), HasSubstr("another process"));

    Problem hasty = add_;
    hasty.turn_limit = absl::Milliseconds(100);
    const v1::Verdict late = Evaluate(hasty, Delayed("200000000"));

    EXPECT_THAT(late, Is(v1::INCONCLUSIVE));
    EXPECT_THAT(late.feedback().message(), HasSubstr("did not end within"));
  }

  ExpectRecovery();
}

TEST_F(Timing, SustainedTurnsAreNamedAndScored) {
  Problem sustained = LoadPack("matmul_bf16");
  sustained.sustained = true;

  const v1::Verdict verdict = Evaluate(sustained, sustained.pack.at("solutions/wmma.cu"));

  ASSERT_THAT(verdict, Is(v1::SCORED));
  EXPECT_EQ(verdict.conditions().turns(), "sustained");

  const v1::Timing& timing = LastTiming(verdict);
  const std::string telemetry = timing.telemetry().ShortDebugString();
  const std::string hand_overs = absl::StrJoin(timing.hand_over_samples_us(), " ");
  std::cout << "sustained: " << telemetry << ", cuBLAS " << timing.baseline().mean_us()
            << " us, bound " << timing.forgery_bound_us() << " us, hand-overs " << hand_overs
            << "\n";
}

}  // namespace
}  // namespace kernseal
