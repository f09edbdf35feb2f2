// What feedback adds to a wrong answer.

#include "evaluator/judge/feedback.h"

#include <gmock/gmock.h>

namespace kernseal {
namespace {

using testing::AllOf;
using testing::HasSubstr;

std::string HintFor(Precision precision, const std::string& instruction, double error) {
  Problem problem;
  problem.precision = precision;
  problem.rule.kind = RuleKind::kCalibrated;

  wire::Module module;
  module.set_ptx(instruction);
  return HintAtTf32(problem, module, {Errors{.element = error}});
}

TEST(HintAtTf32, NamesBothRemediesOnlyWhereTf32ExplainsTheError) {
  const std::string in_tf32 = "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32";

  EXPECT_THAT(HintFor(Precision::kFp32, in_tf32, 1e-3),
              AllOf(HasSubstr("input_precision"), HasSubstr("--precision tf32")));
  EXPECT_THAT(HintFor(Precision::kFp32, in_tf32, 0.04), HasSubstr("could be that of TF32"));

  EXPECT_EQ(HintFor(Precision::kFp32, in_tf32, 0.5), "");
  EXPECT_EQ(HintFor(Precision::kFp32, "fma.rn.f32", 1e-3), "");
  EXPECT_EQ(HintFor(Precision::kTf32, in_tf32, 1e-3), "");
}

}  // namespace
}  // namespace kernseal
