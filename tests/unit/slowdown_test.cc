// One case that regresses behind a mean that does not.

#include "cli/slowdown.h"

#include <gmock/gmock.h>

#include "evaluator/judge/feedback.h"

namespace kernseal {
namespace {

void AddTimedCase(const std::string& name, double speedup, v1::Verdict& verdict) {
  v1::CaseResult& result = *verdict.add_cases();
  result.set_name(name);

  v1::Timing& timing = *result.mutable_timing();
  timing.set_comparison(speedup < 1 ? v1::SLOWER : v1::FASTER);
  timing.mutable_speedup()->set_value(speedup);
  timing.mutable_speedup()->set_high(speedup * 1.04);
}

// The case "small" takes 30% longer, and surely 25%.
v1::Verdict WithOneSlowerCase() {
  v1::Verdict verdict;
  verdict.set_outcome(v1::SCORED);
  verdict.set_comparison(v1::INDISTINGUISHABLE);
  verdict.mutable_speedup()->set_high(1.04);
  AddTimedCase("large", 1.3, verdict);
  AddTimedCase("small", 1 / 1.3, verdict);
  return verdict;
}

TEST(Slowdown, OneCaseFailsOnlyIfEachIsHeldToTheLimit) {
  const v1::Verdict verdict = WithOneSlowerCase();

  EXPECT_EQ(FindSlowdown(verdict, 5, /*each_case=*/false).value(), "");
  EXPECT_EQ(FindSlowdown(verdict, 5, /*each_case=*/true).value(),
            "in case small, the new kernel is at least 25% slower, over the limit of 5%");
  EXPECT_EQ(FindSlowdown(verdict, 26, /*each_case=*/true).value(), "");
}

TEST(Slowdown, CaseIsWarnedOfUnlessTheMeanShowsIt) {
  v1::Verdict hidden = WithOneSlowerCase();
  NoteOnComparison(hidden);
  EXPECT_THAT(hidden.feedback().notes(),
              testing::ElementsAre(testing::HasSubstr("case small takes 30.0% longer")));

  v1::Verdict plain = WithOneSlowerCase();
  plain.set_comparison(v1::SLOWER);
  NoteOnComparison(plain);
  EXPECT_THAT(plain.feedback().notes(), testing::IsEmpty());
}

}  // namespace
}  // namespace kernseal
