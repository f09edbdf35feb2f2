#include "server/store/boards.h"

#include "base/text.h"
#include "proto/values.h"

namespace kernseal {

absl::Status CountAttempt(Session& session, v1::Verdict& known, absl::Time now) {
  ASSIGN_OR_RETURN(
      const Rows boards,
      session.Query(
          "SELECT name, max_attempts, (SELECT max(number) FROM attempts WHERE attempts.board = "
          "name AND entrant = $1 AND attempts.problem = $2) "
          "FROM board_problems JOIN boards ON name = board WHERE problem = $2 AND opens_us <= "
          "$3 AND $3 < closes_us ORDER BY name",
          {known.submitter(), known.problem(), Micros(now)}));
  for (const Row& board : boards) {
    if (board[2].integer >= board[1].integer) {
      return Unmet("you have used all ", board[1].integer, " attempts at ", known.problem(),
                   " on the board ", board[0].bytes,
                   ", and cannot evaluate that problem until it closes");
    }
    // Of two that take the same number at once, one is run again.
    RETURN_IF_ERROR(session.Run("INSERT INTO attempts VALUES ($1, $2, $3, $4, $5)",
                                {board[0].bytes, known.submitter(), known.problem(),
                                 board[2].integer + 1, known.evaluation_id()}));
    known.add_boards(board[0].bytes);
  }
  return absl::OkStatus();
}

absl::Status BoardStore::Create(const v1::Board& board) {
  return database_.Change(Durability::kSynced, [&](Session& session) -> absl::Status {
    ASSIGN_OR_RETURN(
        const Rows added,
        session.Query(
            "INSERT INTO boards (name, body, opens_us, closes_us, max_attempts) VALUES ($1, $2, "
            "$3, $4, $5) ON CONFLICT DO NOTHING RETURNING name",
            {board.name(), Blob{board.SerializeAsString()}, Micros(TimeOf(board.open_time())),
             board.has_close_time() ? Micros(TimeOf(board.close_time())) : INT64_MAX,
             int64_t{board.max_attempts()}}));
    if (added.empty())
      return absl::AlreadyExistsError("there is a board called " + board.name() + " already");
    for (const v1::BoardProblem& problem : board.problems())
      RETURN_IF_ERROR(session.Run("INSERT INTO board_problems VALUES ($1, $2)",
                                  {problem.name(), board.name()}));
    return absl::OkStatus();
  });
}

absl::StatusOr<std::vector<v1::Board>> BoardStore::List(const std::string& first, int count) {
  ASSIGN_OR_RETURN(const Rows rows,
                   database_.Read("SELECT body FROM boards WHERE name >= $1 ORDER BY name LIMIT $2",
                                  {first, int64_t{count}}));
  std::vector<v1::Board> boards;
  for (const Row& row : rows) RETURN_IF_ERROR(Decode(row[0], boards.emplace_back()));
  return boards;
}

absl::StatusOr<v1::BoardRecord> BoardStore::Get(const std::string& name) {
  ASSIGN_OR_RETURN(
      const Rows rows,
      database_.Read("SELECT body, -1 AS position FROM boards WHERE name = $1 UNION ALL "
                     "SELECT body, position FROM board_events WHERE board = $1 ORDER BY position",
                     {name}));
  if (rows.empty()) return absl::NotFoundError("there is no board '" + Printable(name, 100) + "'");
  v1::BoardRecord record;
  RETURN_IF_ERROR(Decode(rows[0][0], *record.mutable_board()));
  for (size_t i = 1; i < rows.size(); ++i)
    RETURN_IF_ERROR(Decode(rows[i][0], *record.add_events()));
  return record;
}

absl::StatusOr<bool> BoardStore::Append(const v1::BoardRecord& record,
                                        const v1::BoardEvent& event) {
  const std::string& name = record.board().name();
  const int64_t position = record.events_size();
  bool appended = false;
  RETURN_IF_ERROR(database_.Change(Durability::kSynced, [&](Session& session) -> absl::Status {
    ASSIGN_OR_RETURN(
        const Rows rows,
        session.Query(
            "UPDATE boards SET events = events + 1, settled = 0, closes_us = CASE WHEN $1 < "
            "closes_us THEN $1 ELSE closes_us END "
            "WHERE name = $2 AND events = $3 RETURNING name",
            {event.has_closing() ? Micros(TimeOf(event.time())) : INT64_MAX, name, position}));
    appended = !rows.empty();
    if (!appended) return absl::OkStatus();
    return session.Run("INSERT INTO board_events VALUES ($1, $2, $3)",
                       {name, position, Blob{event.SerializeAsString()}});
  }));
  return appended;
}

absl::StatusOr<std::vector<std::string>> BoardStore::Unsettled() {
  ASSIGN_OR_RETURN(const Rows rows, database_.Read("SELECT name FROM boards WHERE settled = 0"));
  std::vector<std::string> names;
  for (const Row& row : rows) names.push_back(row[0].bytes);
  return names;
}

absl::Status BoardStore::Settle(const v1::BoardRecord& record) {
  return database_.Change(Durability::kLazy, [&](Session& session) {
    return session.Run("UPDATE boards SET settled = 1 WHERE name = $1 AND events = $2",
                       {record.board().name(), int64_t{record.events_size()}});
  });
}

absl::StatusOr<std::vector<v1::Attempt>> BoardStore::Attempts(
    const std::string& board, std::map<std::string, std::string>* receipts) {
  ASSIGN_OR_RETURN(const Rows rows,
                   database_.Read(absl::StrCat("SELECT id, entrant, attempts.problem, state, ",
                                               receipts != nullptr ? "receipt" : "''",
                                               " FROM attempts JOIN evaluations ON id = evaluation "
                                               "WHERE board = $1 ORDER BY sequence"),
                                  {board}));
  std::vector<v1::Attempt> attempts;
  for (const Row& row : rows) {
    v1::Attempt& attempt = attempts.emplace_back();
    attempt.set_evaluation_id(row[0].bytes);
    attempt.set_entrant(row[1].bytes);
    attempt.set_problem(row[2].bytes);
    attempt.set_state(static_cast<v1::State>(row[3].integer));
    if (!row[4].bytes.empty()) (*receipts)[row[0].bytes] = row[4].bytes;
  }
  return attempts;
}

absl::StatusOr<std::map<std::string, BoardStore::Run>> BoardStore::Runs(const std::string& board) {
  ASSIGN_OR_RETURN(
      const Rows rows,
      database_.Read("SELECT request_id, id, state, outcome FROM evaluations WHERE submitter = $1",
                     {SubmitterOfBoard(board)}));
  std::map<std::string, Run> runs;
  for (const Row& row : rows)
    runs[row[0].bytes] = {row[1].bytes, static_cast<v1::State>(row[2].integer),
                          static_cast<v1::Outcome>(row[3].integer)};
  return runs;
}

absl::StatusOr<std::vector<v1::Evaluation>> BoardStore::FinishedRuns(const std::string& board) {
  ASSIGN_OR_RETURN(const Rows rows,
                   database_.Read("SELECT verdict, receipt FROM evaluations WHERE submitter = $1 "
                                  "AND state = $2 ORDER BY sequence",
                                  {SubmitterOfBoard(board), v1::STATE_DONE}));
  std::vector<v1::Evaluation> runs;
  for (const Row& row : rows) {
    RETURN_IF_ERROR(Decode(row[0], *runs.emplace_back().mutable_verdict()));
    runs.back().set_receipt(row[1].bytes);
  }
  return runs;
}

}  // namespace kernseal
