#include "server/store/boards.h"

#include <cstddef>
#include <cstdint>

#include "base/text.h"
#include "proto/values.h"

namespace kernseal {
namespace {

// As a closing time.
constexpr int64_t kNever = INT64_MAX;
// How much of an unknown name an error repeats.
constexpr size_t kShownNameBytes = 100;

absl::Status InsertBoard(Session& session, const v1::Board& board) {
  constexpr char kInsertBoard[] =
      "INSERT INTO boards (name, body, opens_us, closes_us, max_attempts) "
      "VALUES ($1, $2, $3, $4, $5) "
      "ON CONFLICT DO NOTHING RETURNING name";
  const std::string& name = board.name();
  const Blob body{board.SerializeAsString()};
  const int64_t opens_us = Micros(TimeOf(board.open_time()));
  const int64_t closes_us = board.has_close_time() ? Micros(TimeOf(board.close_time())) : kNever;
  const int64_t max_attempts = board.max_attempts();

  ASSIGN_OR_RETURN(const Rows added,
                   session.Query(kInsertBoard, {name, body, opens_us, closes_us, max_attempts}));
  if (added.empty()) {
    return absl::AlreadyExistsError("there is a board called " + name + " already");
  }

  constexpr char kInsertProblem[] = "INSERT INTO board_problems VALUES ($1, $2)";
  for (const v1::BoardProblem& problem : board.problems()) {
    RETURN_IF_ERROR(session.Run(kInsertProblem, {problem.name(), name}));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CountAttempt(Session& session, v1::Verdict& known, absl::Time now) {
  constexpr char kSelectOpenBoards[] =
      "SELECT name, max_attempts, "
      "(SELECT max(number) FROM attempts "
      "WHERE attempts.board = name AND entrant = $1 AND attempts.problem = $2) "
      "FROM board_problems JOIN boards ON name = board "
      "WHERE problem = $2 AND opens_us <= $3 AND $3 < closes_us "
      "ORDER BY name";
  const std::string& entrant = known.submitter();
  const std::string& problem = known.problem();
  ASSIGN_OR_RETURN(const Rows rows,
                   session.Query(kSelectOpenBoards, {entrant, problem, Micros(now)}));

  for (const Row& row : rows) {
    const std::string& board = row[0].bytes;
    const int64_t allowed = row[1].integer;
    const int64_t used = row[2].integer;
    if (used >= allowed) {
      return Unmet("you have used all ", allowed, " attempts at ", problem, " on the board ", board,
                   ", and cannot evaluate that problem until it closes");
    }

    // Of two transactions that take the same number at once, one is run again.
    const int64_t number = used + 1;
    RETURN_IF_ERROR(session.Run("INSERT INTO attempts VALUES ($1, $2, $3, $4, $5)",
                                {board, entrant, problem, number, known.evaluation_id()}));
    known.add_boards(board);
  }
  return absl::OkStatus();
}

absl::Status BoardStore::Create(const v1::Board& board) {
  const auto insert = [&](Session& session) { return InsertBoard(session, board); };
  return database_.Change(Durability::kSynced, insert);
}

absl::StatusOr<std::vector<v1::Board>> BoardStore::List(const std::string& first, int count) {
  constexpr char kSelect[] = "SELECT body FROM boards WHERE name >= $1 ORDER BY name LIMIT $2";
  ASSIGN_OR_RETURN(const Rows rows, database_.Read(kSelect, {first, int64_t{count}}));

  std::vector<v1::Board> boards;
  for (const Row& row : rows) {
    v1::Board board;
    if (Decode(row[0], board).ok()) boards.push_back(std::move(board));
  }
  return boards;
}

absl::StatusOr<v1::BoardRecord> BoardStore::Get(const std::string& name) {
  // The board comes first, and then its events.
  constexpr char kSelect[] =
      "SELECT body, -1 AS position FROM boards WHERE name = $1 "
      "UNION ALL "
      "SELECT body, position FROM board_events WHERE board = $1 "
      "ORDER BY position";
  ASSIGN_OR_RETURN(const Rows rows, database_.Read(kSelect, {name}));
  if (rows.empty()) {
    return absl::NotFoundError("there is no board '" + Printable(name, kShownNameBytes) + "'");
  }

  v1::BoardRecord record;
  RETURN_IF_ERROR(Decode(rows[0][0], *record.mutable_board()));
  for (size_t i = 1; i < rows.size(); ++i) {
    RETURN_IF_ERROR(Decode(rows[i][0], *record.add_events()));
  }
  return record;
}

absl::StatusOr<bool> BoardStore::Append(const v1::BoardRecord& record,
                                        const v1::BoardEvent& event) {
  // It finds no row if another event has taken the position.
  constexpr char kTakePosition[] =
      "UPDATE boards SET events = events + 1, settled = 0, "
      "closes_us = CASE WHEN $1 < closes_us THEN $1 ELSE closes_us END "
      "WHERE name = $2 AND events = $3 "
      "RETURNING name";
  const std::string& name = record.board().name();
  const int64_t position = record.events_size();
  const int64_t closes_us = event.has_closing() ? Micros(TimeOf(event.time())) : kNever;

  bool appended = false;
  RETURN_IF_ERROR(database_.Change(Durability::kSynced, [&](Session& session) -> absl::Status {
    ASSIGN_OR_RETURN(const Rows rows, session.Query(kTakePosition, {closes_us, name, position}));
    appended = !rows.empty();
    if (!appended) return absl::OkStatus();

    const Blob body{event.SerializeAsString()};
    return session.Run("INSERT INTO board_events VALUES ($1, $2, $3)", {name, position, body});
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
  constexpr char kSettle[] = "UPDATE boards SET settled = 1 WHERE name = $1 AND events = $2";
  const int64_t events = record.events_size();

  return database_.Change(Durability::kLazy, [&](Session& session) {
    return session.Run(kSettle, {record.board().name(), events});
  });
}

absl::StatusOr<std::vector<v1::Attempt>> BoardStore::Attempts(
    const std::string& board, std::map<std::string, std::string>* receipts) {
  // Receipts are large, so they are read only if they are wanted.
  std::string select = "SELECT id, entrant, attempts.problem, state, ";
  select += receipts != nullptr ? "receipt" : "''";
  select += " FROM attempts JOIN evaluations ON id = evaluation WHERE board = $1 ORDER BY sequence";
  ASSIGN_OR_RETURN(const Rows rows, database_.Read(select, {board}));

  std::vector<v1::Attempt> attempts;
  for (const Row& row : rows) {
    v1::Attempt& attempt = attempts.emplace_back();
    attempt.set_evaluation_id(row[0].bytes);
    attempt.set_entrant(row[1].bytes);
    attempt.set_problem(row[2].bytes);
    attempt.set_state(static_cast<v1::State>(row[3].integer));

    const std::string& receipt = row[4].bytes;
    if (!receipt.empty()) (*receipts)[attempt.evaluation_id()] = receipt;
  }
  return attempts;
}

absl::StatusOr<std::map<std::string, BoardStore::Run>> BoardStore::Runs(const std::string& board) {
  constexpr char kSelect[] =
      "SELECT request_id, id, state, outcome FROM evaluations WHERE submitter = $1";
  ASSIGN_OR_RETURN(const Rows rows, database_.Read(kSelect, {SubmitterOfBoard(board)}));

  std::map<std::string, Run> runs;
  for (const Row& row : rows) {
    const std::string& request_id = row[0].bytes;
    Run& run = runs[request_id];
    run.id = row[1].bytes;
    run.state = static_cast<v1::State>(row[2].integer);
    run.outcome = static_cast<v1::Outcome>(row[3].integer);
  }
  return runs;
}

absl::StatusOr<std::vector<v1::Evaluation>> BoardStore::FinishedRuns(const std::string& board) {
  constexpr char kSelect[] =
      "SELECT verdict, receipt FROM evaluations "
      "WHERE submitter = $1 AND state = $2 "
      "ORDER BY sequence";
  const std::string submitter = SubmitterOfBoard(board);
  ASSIGN_OR_RETURN(const Rows rows, database_.Read(kSelect, {submitter, v1::STATE_DONE}));

  std::vector<v1::Evaluation> runs;
  for (const Row& row : rows) {
    v1::Evaluation& run = runs.emplace_back();
    if (!Decode(row[0], *run.mutable_verdict()).ok()) run.clear_verdict();
    run.set_receipt(row[1].bytes);
  }
  return runs;
}

}  // namespace kernseal
