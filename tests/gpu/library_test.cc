// The answers of tests/answers, with their library steps on a real GPU.

#include <iostream>

#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "evaluator/problem/catalogue.h"
#include "tests/gpu/command.h"

namespace kernseal {
namespace {

using testing::Contains;
using testing::HasSubstr;

class Library : public DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (IsSkipped()) return;
    if (!TheRig()->evaluator->info().pytorch.ok()) GTEST_SKIP() << "python3 has no PyTorch";
  }

  static fs::path Folder() { return Installation::OfThisProgram().Data("test_answers"); }

  // It is imported once for all tests.
  static Problem Layer() {
    static const Problem* const problem = [] {
      const TemporaryFolder packs = Must(TemporaryFolder::Create());
      const Finished import =
          Kernseal({"problem", "import", Folder() / "layer.py", "--out", packs.path(), "--shapes",
                    "source", "--libraries", "allowed"});
      EXPECT_EQ(import.code, 0) << import.output;
      return new Problem(Must(LoadProblem(packs.path() / "layer")));
    }();
    return *problem;
  }

  static void AddAnswer(const std::string& name,
                        google::protobuf::RepeatedPtrField<v1::SourceFile>& files) {
    for (const std::string& file : {name, std::string("parts.py")}) {
      v1::SourceFile& added = *files.Add();
      added.set_name(file);
      added.set_content(Must(ReadFile(Folder() / "layer" / file, kTextBytes)));
    }
  }

  static v1::Verdict Score(const Problem& problem, const std::string& name,
                           const std::string& old_name = "") {
    v1::Submission submission;
    submission.set_want_step_times(true);
    AddAnswer(name, *submission.mutable_files());
    if (!old_name.empty()) AddAnswer(old_name, *submission.mutable_old_files());
    return TheRig()->evaluator->Evaluate(problem, submission);
  }
};

TEST_F(Library, EachAnswerEndsAsItsFirstLineSays) {
  int count = 0;
  for (const fs::directory_entry& entry : fs::directory_iterator(Folder() / "layer")) {
    const std::string text = entry.is_directory() ? "" : Must(ReadFile(entry.path(), kTextBytes));
    absl::string_view line = absl::string_view(text).substr(0, text.find('\n'));
    if (!absl::ConsumePrefix(&line, "# expect: ")) continue;

    const std::pair<std::string, std::string> expected =
        absl::StrSplit(line, absl::MaxSplits(' ', 1));
    const v1::Verdict verdict = Score(Layer(), entry.path().filename());

    SCOPED_TRACE(entry.path().filename().string() + ": " + verdict.feedback().message());
    EXPECT_EQ(v1::Outcome_Name(verdict.outcome()),
              expected.first == "PASS" ? "SCORED" : expected.first);
    ++count;

    // Only the emulator can say which tensor a stray access was next to.
    if (verdict.outcome() == v1::MEMORY_FAULT) continue;
    EXPECT_THAT(verdict.feedback().message(), HasSubstr(expected.second));
  }
  EXPECT_GT(count, 10);
}

TEST_F(Library, PyTorchAloneIsAsFastAsTheBaselineAndMayBeTheOldSide) {
  const v1::Verdict against_baseline = Score(Layer(), "epilogue.py");
  const v1::Verdict against_old = Score(Layer(), "epilogue.py", "no_kernel.py");
  ASSERT_THAT(against_baseline, Is(v1::SCORED));
  ASSERT_THAT(against_old, Is(v1::SCORED));

  // One needless copy would take a fifteenth of this.
  const double baseline_us = against_baseline.cases(0).timing().baseline().mean_us();
  const double old_us = against_old.cases(0).timing().baseline().mean_us();
  std::cout << "the baseline: " << baseline_us << " us; the same as library steps: " << old_us
            << "\n";
  EXPECT_NEAR(old_us / baseline_us, 1, 0.04);
}

TEST_F(Library, OnlyALeastShareStopsAKernelThatCopiesTheResult) {
  Problem problem = Layer();
  const v1::Verdict verdict = Score(problem, "copying_kernel.py");

  ASSERT_THAT(verdict, Is(v1::SCORED));
  EXPECT_THAT(verdict.library_operators(), Contains("tanh"));
  std::cout << "own share of a copying kernel: " << verdict.own_share() << "\n";
  EXPECT_LT(verdict.own_share(), 0.2);

  problem.libraries.min_own_share = 0.2;
  EXPECT_THAT(Score(problem, "copying_kernel.py"), Is(v1::FORBIDDEN));
}

TEST_F(Library, RepackingIsTimedApart) {
  const v1::Verdict verdict = Score(Layer(), "repacked.py");

  ASSERT_THAT(verdict, Is(v1::SCORED));
  const double prepare_us = verdict.cases(0).timing().prepare_us();
  std::cout << "31 transpositions as a preparation: " << prepare_us << " us\n";
  EXPECT_GT(prepare_us, 20);
  for (const v1::StepTime& step : verdict.feedback().step_times()) {
    EXPECT_THAT(step.name(), testing::Not(HasSubstr("scale_kernel")));
  }
  EXPECT_GT(verdict.feedback().step_times_size(), 3);
}

}  // namespace
}  // namespace kernseal
