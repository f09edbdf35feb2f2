// Pages of HTML. Each is one file, with no script and no outside asset.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/installation.h"
#include "kernseal/v1/board.pb.h"
#include "kernseal/v1/problem.pb.h"
#include "kernseal/v1/service.pb.h"

namespace kernseal {

// What a case moves and computes.
struct CaseWork {
  double bytes = 0;
  double flops = 0;
};

// By the names of the problem and of the case.
using WorkOfCases = std::map<std::pair<std::string, std::string>, CaseWork>;

// One kernel of a review.
struct ReviewedKernel {
  std::string name;
  // A few words for the summary.
  std::string result;
  // Both are empty if it was not evaluated.
  v1::Submission submission;
  v1::Evaluation evaluation;
};

struct ReviewReport {
  std::string title;
  std::vector<std::string> notes;
  std::vector<ReviewedKernel> kernels;
};

// Renders pages from the templates that it has loaded. The templates escape every value, so a name,
// a source or a log stays text. It does not decide what a reader may see: the caller must leave out
// what is private. Only loading can fail. Thread-safe.
class Pages {
 public:
  // Fails if a page's template is missing, or if any template is malformed.
  static absl::StatusOr<Pages> Load(const Installation& installation);

  // The index of boards.
  std::string Boards(const std::vector<v1::BoardRecord>& records) const;

  // A board's standings, progress and history. `runs` are the board's own, in order of submission.
  std::string Board(const v1::BoardRecord& record, const std::vector<v1::Verdict>& runs,
                    const WorkOfCases& work) const;

  // One of the board's problems.
  std::string Problem(const v1::Board& board, const v1::Problem& problem) const;

  // Shows all that it is given, feedback and sources too. The cases in `work` get a rate.
  std::string Verdict(const v1::Verdict& verdict, const std::string& receipt,
                      const v1::Submission& sources, const WorkOfCases& work = {}) const;

  // A summary, and then each kernel as Verdict shows it.
  std::string Review(const ReviewReport& review) const;

  std::string Error(const std::string& message) const;

 private:
  // By their names, without the extension.
  std::map<std::string, std::string> templates_;
};

}  // namespace kernseal
