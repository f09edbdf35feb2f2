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

// Counts an evaluation as an attempt on each open board of its problem, and adds the names of those
// boards to `known`. Call it within the transaction that submits the evaluation.
// FAILED_PRECONDITION if the submitter has no attempt left on one of them.
absl::Status CountAttempt(Session& session, v1::Verdict& known, absl::Time now);

// Keeps boards and their events, and reads their attempts and runs. The rules are in server/boards.
//
// A new board or event is durable once its call returns. Thread-safe. The database must outlive it,
// and any call can fail as the database does.
class BoardStore {
 public:
  // An evaluation that the board itself asked for.
  struct Run {
    std::string id;
    // STATE_QUEUED until it ends, even while it runs.
    v1::State state = v1::STATE_QUEUED;
    v1::Outcome outcome = v1::OUTCOME_UNSPECIFIED;
  };

  explicit BoardStore(Database& database) : database_(database) {}

  // ALREADY_EXISTS if its name is taken.
  absl::Status Create(const v1::Board& board);

  // Up to `count` boards in order of name, from the name `first` on.
  absl::StatusOr<std::vector<v1::Board>> List(const std::string& first, int count);

  // The record has only its board and its events. NOT_FOUND if there is no such board.
  absl::StatusOr<v1::BoardRecord> Get(const std::string& name);

  // Gives false, and adds nothing, if another event has come since `record` was read. After a
  // closing, evaluations no longer count as attempts on the board.
  absl::StatusOr<bool> Append(const v1::BoardRecord& record, const v1::BoardEvent& event);

  // The names of the boards that may have runs to start.
  absl::StatusOr<std::vector<std::string>> Unsettled();

  // Keeps the board out of Unsettled until its next event. Does nothing if one has come since
  // `record` was read. A crash of the database may undo it.
  absl::Status Settle(const v1::BoardRecord& record);

  // In order of submission. Unless `receipts` is null, it gets the receipt of each attempt that has
  // one, by the evaluation's id.
  absl::StatusOr<std::vector<v1::Attempt>> Attempts(const std::string& board,
                                                    std::map<std::string, std::string>* receipts);

  // Those that were submitted at that time or later, those that have not ended, and each entrant's
  // last at each problem. Each has only its id, its state and its verdict.
  absl::StatusOr<std::vector<v1::Evaluation>> LatestAttempts(const std::string& board,
                                                             absl::Time since);

  // The problems of upcoming boards that are on no open one, each with the board that opens first.
  absl::StatusOr<std::map<std::string, std::string>> WithheldProblems(absl::Time now);

  // By request id.
  absl::StatusOr<std::map<std::string, Run>> Runs(const std::string& board);

  // The runs that are done, in order of submission. Each has only its verdict and its receipt.
  absl::StatusOr<std::vector<v1::Evaluation>> FinishedRuns(const std::string& board);

 private:
  Database& database_;
};

}  // namespace kernseal
