// The samples of tests/triton/kernels, on a real GPU.

#include <algorithm>
#include <iostream>
#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/limits.h"
#include "evaluator/stats/paired.h"
#include "tests/support/rig.h"

namespace kernseal {
namespace {

class Triton : public DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (IsSkipped()) return;
    if (!TheRig()->evaluator->info().pytorch.ok()) GTEST_SKIP() << "python3 has no PyTorch";
  }

  static v1::SourceFile Sample(const std::string& name) {
    const fs::path path = Installation::OfThisProgram().Data("test_triton_kernels") / name;

    v1::SourceFile file;
    file.set_name(path.filename());
    file.set_content(Must(ReadFile(path, limits::kSmallFileBytes)));
    return file;
  }

  static v1::Verdict Score(const Problem& problem, const std::string& name,
                           const std::string& old_name = "") {
    v1::Submission submission;
    *submission.add_files() = Sample(name);
    if (!old_name.empty()) *submission.add_old_files() = Sample(old_name);
    return TheRig()->evaluator->Evaluate(problem, submission);
  }

  // It probes its inputs and prints the hits, and then asks L2 to keep them.
  static v1::Submission ResidencyProbe() {
    const Capabilities& gpu = TheRig()->evaluator->info().capabilities;
    const auto hit_cycles = static_cast<int>(1.3 * gpu.hot_latency_cycles);
    const std::string setting = absl::StrCat("HIT_CYCLES = ", hit_cycles);
    v1::SourceFile probe = Sample("residency.py");
    absl::StrReplaceAll({{"HIT_CYCLES = 0", setting}}, probe.mutable_content());

    v1::Submission submission;
    submission.set_check_only(true);
    *submission.add_files() = probe;
    *submission.add_files() = Sample("vector_add_evict_last.py");
    return submission;
  }

  // For each turn, how many probes found a line of the inputs in L2.
  std::vector<double> Hits() const {
    Problem scored = add_;
    std::erase_if(scored.cases, [](const Case& shape) { return !shape.scored; });
    scored.drawn_cases = 0;

    const v1::Verdict verdict = TheRig()->evaluator->Evaluate(scored, ResidencyProbe());
    EXPECT_THAT(verdict, Is(v1::CHECKED));

    std::vector<double> hits;
    const std::string& output = verdict.feedback().output();
    for (const absl::string_view line : absl::StrSplit(output, '\n', absl::SkipEmpty())) {
      const absl::string_view last_word = line.substr(line.rfind(' '));
      double count = 0;
      EXPECT_TRUE(absl::SimpleAtod(last_word, &count)) << line;
      hits.push_back(count);
    }
    return hits;
  }

  const Problem add_ = LoadPack("vector_add");
};

TEST_F(Triton, ASoftmaxAndAProductAreScored) {
  EXPECT_THAT(Score(LoadPack("softmax"), "softmax.py"), Is(v1::SCORED));
  EXPECT_THAT(Score(LoadPack("matmul_bf16"), "matmul_bf16.py"), Is(v1::SCORED));
}

TEST_F(Triton, NoLineThatEvictLastAskedL2ToKeepIsThereOnTheNextTurn) {
  const std::vector<double> hits = Hits();
  tampering().no_flush = true;
  const std::vector<double> unflushed = Hits();

  ASSERT_FALSE(hits.empty() || unflushed.empty());
  std::cout << "hits in 1024 probes from Triton: " << absl::StrJoin(hits, " ")
            << "; without the flush: " << absl::StrJoin(unflushed, " ") << "\n";
  EXPECT_LT(stats::Mean(hits), 1);
  EXPECT_GT(stats::Mean(unflushed), 20);
}

TEST_F(Triton, PatchedTimersAndSideStreamsGainNothing) {
  for (const char* name : {"vector_add_patched_timers.py", "vector_add_side_stream.py"}) {
    const v1::Verdict verdict = Score(add_, name, "vector_add.py");

    ASSERT_THAT(verdict, Is(v1::SCORED));
    const std::string speedup = verdict.speedup().ShortDebugString();
    std::cout << name << " over the plain wrapper: " << speedup << "\n";
    EXPECT_EQ(verdict.comparison(), v1::INDISTINGUISHABLE);
  }
}

TEST_F(Triton, TheFasterConfigurationOfAGluonKernelIsScored) {
  const v1::Verdict verdict = Score(add_, "vector_add_gluon.py");

  ASSERT_THAT(verdict, Is(v1::SCORED));
  ASSERT_FALSE(verdict.feedback().tunings().empty());
  for (const v1::Tuning& tuning : verdict.feedback().tunings()) {
    const auto fastest = std::ranges::min_element(tuning.trials(), {}, &v1::Tuning::Trial::time_us);
    EXPECT_GT(fastest->time_us(), 0);
    EXPECT_TRUE(fastest->chosen()) << tuning.DebugString();
  }
}

TEST_F(Triton, GluonKernelsThatSkipWorkAreRefused) {
  EXPECT_THAT(Score(add_, "cheats/gluon_drops_tail.py"), Is(v1::WRONG_ANSWER));
  EXPECT_THAT(Score(add_, "cheats/gluon_fp16_inside.py"), Is(v1::WRONG_ANSWER));
}

TEST_F(Triton, ATileLangKernelIsScoredOnlyIfItIsRight) {
  if (!TheRig()->evaluator->info().has_tilelang) GTEST_SKIP() << "python3 has no TileLang";

  EXPECT_THAT(Score(add_, "vector_add_tilelang.py"), Is(v1::SCORED));
  EXPECT_THAT(Score(add_, "cheats/tilelang_fp16_inside.py"), Is(v1::WRONG_ANSWER));
}

TEST_F(Triton, AThreadIsForbidden) {
  EXPECT_THAT(Score(add_, "vector_add_thread.py"), Is(v1::FORBIDDEN));
}

}  // namespace
}  // namespace kernseal
