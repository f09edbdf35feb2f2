// How a worker takes a board's match, which is a comparison between equals.

#include "base/limits.h"
#include "evaluator/problem/submission.h"
#include "tests/support/judging.h"

namespace kernseal {
namespace {

// Notes whether the last build was allowed every operator.
class WatchedFrontEnd : public ScriptedFrontEnd {
 public:
  absl::StatusOr<Build> Compile(const BuildRequest& request) override {
    may_call_anything = request.scopes[0].libraries().all();
    return ScriptedFrontEnd::Compile(request);
  }

  bool may_call_anything = false;
};

v1::Submission ComparisonWithSidesOf(size_t bytes) {
  v1::Submission submission = SubmissionOf(std::string(bytes, ' '));
  *submission.mutable_old_files() = submission.files();
  return submission;
}

TEST(Match, HoldsTheOldSideToTheRulesOnLibraries) {
  const Problem problem = Must(ParseProblem("small", SmallPack()));
  v1::Submission submission = ComparisonWithSidesOf(1);

  for (const bool is_match : {false, true}) {
    submission.set_match(is_match);
    WatchedFrontEnd front_end;

    Must(
        CompileFiles(front_end, problem, submission, /*is_old=*/true, problem.cases, kOldSide, {}));

    EXPECT_EQ(front_end.may_call_anything, !is_match);
  }
}

// Otherwise an entrant could pad their source, so that no match of theirs is ever played.
TEST(Match, TakesTwoEntriesOfTheGreatestSize) {
  v1::Submission submission = ComparisonWithSidesOf(limits::kSubmissionBytes);
  EXPECT_FALSE(CheckSubmission(submission).ok());

  submission.set_match(true);
  EXPECT_TRUE(CheckSubmission(submission).ok());
}

}  // namespace
}  // namespace kernseal
