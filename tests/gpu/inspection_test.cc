// The profiler and the sanitizer, on a real GPU. They need ncu and compute-sanitizer.

#include <iostream>
#include <map>
#include <string>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "evaluator/problem/cases.h"
#include "tests/support/rig.h"

namespace kernseal {
namespace {

using testing::Contains;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Property;

class Inspecting : public DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (IsSkipped()) return;
    if (FindProgram("ncu").empty() || FindProgram("compute-sanitizer").empty()) {
      GTEST_SKIP() << "ncu or compute-sanitizer is not on the PATH";
    }
  }

  v1::Verdict Run(const v1::Submission& submission) const {
    const v1::Verdict verdict = TheRig()->evaluator->Evaluate(add_, submission);
    std::cout << absl::StrJoin(verdict.feedback().notes(), "\n") << "\n";
    return verdict;
  }

  v1::Verdict Sanitize(const std::string& mistake) const {
    v1::Submission submission = SubmissionOf(TestKernel("planted_mistakes.cu"));
    submission.mutable_options()->add_defines(mistake);
    submission.set_want_sanitizer(true);
    return Run(submission);
  }

  static testing::Matcher<v1::SourceLine> IsLineOf(const std::string& planted) {
    return Property(&v1::SourceLine::text, EndsWith("// " + planted));
  }

  Problem add_ = LoadPack("vector_add");
};

TEST_F(Inspecting, TheProfileNamesEachPlantedCauseAndNoOther) {
  const std::map<std::string, std::string> kinds = {{"UNCOALESCED", "uncoalesced"},
                                                    {"BANK_CONFLICTS", "bank conflicts"},
                                                    {"SPILLS", "spills"},
                                                    {"LOW_OCCUPANCY", "low occupancy"},
                                                    {"DIVERGENCE", "divergence"}};
  const std::string source = TestKernel("planted_slowness.cu");

  for (const auto& [planted, kind] : kinds) {
    SCOPED_TRACE(planted);
    v1::Submission submission = SubmissionOf(source);
    submission.mutable_options()->add_defines(planted);
    submission.set_want_profile(true);

    const v1::Verdict verdict = Run(submission);

    ASSERT_THAT(verdict, Is(v1::SCORED));
    ASSERT_EQ(verdict.feedback().profiles_size(), 1);
    const auto& causes = verdict.feedback().profiles(0).causes();
    EXPECT_THAT(causes, testing::ElementsAre(Property(&v1::KernelProfile::Cause::kind, kind)));

    const bool has_a_line = source.find("// " + planted + "\n") != std::string::npos;
    if (has_a_line && !causes.empty()) {
      EXPECT_THAT(causes[0].place(), IsLineOf(planted));
    }
  }
}

TEST_F(Inspecting, AGoodKernelHasNoCauseAndNoFindingAndKeepsItsScore) {
  v1::Submission submission = SubmissionOf(add_.pack.at("baseline.cu"));
  const v1::Verdict plain = Run(submission);
  submission.set_want_profile_report(true);
  submission.set_want_sanitizer(true);

  const v1::Verdict verdict = Run(submission);

  ASSERT_THAT(verdict, Is(v1::SCORED));
  EXPECT_EQ(verdict.submission().sha256(), plain.submission().sha256());
  EXPECT_NEAR(verdict.speedup().value(), plain.speedup().value(), 0.01);

  const v1::Feedback& feedback = verdict.feedback();
  ASSERT_EQ(feedback.profiles_size(), 1);
  EXPECT_EQ(feedback.profiles(0).limiting_unit(), "DRAM");
  EXPECT_THAT(feedback.profiles(0).causes(), IsEmpty());
  EXPECT_FALSE(feedback.profile_report().empty());
  EXPECT_THAT(feedback.notes(), Contains(HasSubstr("The sanitizer found nothing")));
}

TEST_F(Inspecting, ATritonKernelHasItsLinesToo) {
  if (!TheRig()->evaluator->info().pytorch.ok()) GTEST_SKIP() << "python3 has no PyTorch";
  const fs::path path = Installation::OfThisProgram().Data("test_triton_kernels") / "vector_add.py";
  v1::Submission submission = SubmissionOf(Must(ReadFile(path, limits::kSmallFileBytes)));
  submission.mutable_files(0)->set_name("add.py");
  submission.set_want_profile(true);

  const v1::Verdict verdict = Run(submission);

  ASSERT_EQ(verdict.feedback().profiles_size(), 1);
  const auto& lines = verdict.feedback().profiles(0).hot_lines();
  ASSERT_FALSE(lines.empty());
  EXPECT_EQ(lines[0].place().file(), "add.py");
}

TEST_F(Inspecting, TheSanitizerNamesTheLineOfARace) {
  const v1::Verdict verdict = Sanitize("RACE");

  ASSERT_FALSE(verdict.feedback().sanitizer_findings().empty());
  const v1::SanitizerFinding& finding = verdict.feedback().sanitizer_findings(0);
  EXPECT_EQ(finding.tool(), "racecheck");
  EXPECT_THAT(finding.places(), Contains(IsLineOf("RACE")));
}

TEST_F(Inspecting, TheSanitizerNamesTheLineAndTheTensorOfABadAccess) {
  const std::map<std::string, std::string> tensors = {
      {"STRAY_WRITE", "c"}, {"WRITES_AN_INPUT", "b"}, {"READS_UNWRITTEN", "c"}};

  for (const auto& [mistake, tensor] : tensors) {
    SCOPED_TRACE(mistake);
    const v1::Verdict verdict = Sanitize(mistake);

    const v1::Feedback& feedback = verdict.feedback();
    ASSERT_FALSE(feedback.sanitizer_findings().empty());
    const v1::SanitizerFinding& finding = feedback.sanitizer_findings(0);
    EXPECT_EQ(finding.tensor(), tensor);
    ASSERT_THAT(finding.places(), testing::ElementsAre(IsLineOf(mistake)));

    if (mistake == "READS_UNWRITTEN") continue;
    EXPECT_THAT(verdict, Is(v1::MEMORY_FAULT));
    EXPECT_EQ(feedback.line(), finding.places(0).line());
  }
}

TEST_F(Inspecting, AMistakeInAHiddenCaseAloneStaysHidden) {
  constexpr int64_t kHiddenSize = 77777;
  add_.hidden_cases = {
      Must(ResolveCase(add_, {.name = "secret", .dimensions = {{"n", kHiddenSize}}}))};
  const std::string source =
      absl::StrReplaceAll(TestKernel("planted_mistakes.cu"),
                          {{"if (i < n) c[i] = sum;",
                            absl::StrCat("if (i < n + (n == ", kHiddenSize, ")) c[i] = sum;")}});
  v1::Submission submission = SubmissionOf(source);
  submission.set_want_sanitizer(true);
  submission.set_want_profile(true);

  const v1::Verdict verdict = Run(submission);

  EXPECT_EQ(verdict.hidden_cases(), "failed");
  EXPECT_THAT(verdict.feedback().notes(), Contains(HasSubstr("The sanitizer found nothing")));
  EXPECT_THAT(verdict.DebugString(), testing::Not(HasSubstr("secret")));
  EXPECT_THAT(verdict.feedback().profiles(), IsEmpty());
}

}  // namespace
}  // namespace kernseal
