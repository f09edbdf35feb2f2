// Pages of HTML. Each is one file, with no script and no outside asset.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/installation.h"
#include "kernseal/v1/board.pb.h"
#include "kernseal/v1/problem.pb.h"

namespace kernseal {

// The templates escape every value, so a name, a source or a log stays text. Thread-safe.
class Pages {
 public:
  static absl::StatusOr<Pages> Load(const Installation& installation);

  std::string Boards(const std::vector<v1::BoardRecord>& records) const;
  // `runs` are the board's own, in order of submission.
  std::string Board(const v1::BoardRecord& record, const std::vector<v1::Verdict>& runs) const;
  std::string Problem(const v1::Board& board, const v1::Problem& problem) const;
  // Shows all that it is given, feedback and sources too.
  std::string Verdict(const v1::Verdict& verdict, const std::string& receipt,
                      const v1::Submission& sources) const;
  std::string Error(const std::string& message) const;

 private:
  // By their names, without the extension.
  std::map<std::string, std::string> templates_;
};

}  // namespace kernseal
