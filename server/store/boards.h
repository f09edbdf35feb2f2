// Boards in the store: what was created, what has happened since, and who attempted what.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "kernseal/v1/board.pb.h"
#include "server/store/database.h"

namespace kernseal {

// The submitter of a board's own runs. No token can have such a name, so no entrant can cancel one.
inline std::string SubmitterOfBoard(const std::string& board) { return "board:" + board; }

// Within the transaction that submits `known`: counts it on each open board of its problem, and
// names those in it. FAILED_PRECONDITION if its submitter has no attempt left on one.
absl::Status CountAttempt(Session& session, v1::Verdict& known, absl::Time now);

// Thread-safe. A change is durable once it returns.
class BoardStore {
 public:
  struct Run {
    std::string id;
    v1::State state = v1::STATE_QUEUED;
    v1::Outcome outcome = v1::OUTCOME_UNSPECIFIED;
  };

  explicit BoardStore(Database& database) : database_(database) {}

  absl::Status Create(const v1::Board& board);
  // By name, from `first` on.
  absl::StatusOr<std::vector<v1::Board>> List(const std::string& first, int count);
  // With only its board and its events.
  absl::StatusOr<v1::BoardRecord> Get(const std::string& name);
  // Gives false, and adds nothing, if another event has come since `record` was read.
  absl::StatusOr<bool> Append(const v1::BoardRecord& record, const v1::BoardEvent& event);

  // The boards that may have runs to start.
  absl::StatusOr<std::vector<std::string>> Unsettled();
  // Until its next event.
  absl::Status Settle(const v1::BoardRecord& record);

  // In order of submission. With `receipts`, also gives the receipt of each that has one, by its
  // id.
  absl::StatusOr<std::vector<v1::Attempt>> Attempts(const std::string& board,
                                                    std::map<std::string, std::string>* receipts);
  // By request id.
  absl::StatusOr<std::map<std::string, Run>> Runs(const std::string& board);
  // Those of the runs that are done, in order of submission, each with its verdict and its receipt.
  absl::StatusOr<std::vector<v1::Evaluation>> FinishedRuns(const std::string& board);

 private:
  Database& database_;
};

}  // namespace kernseal
