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

// Whether an attempt ended without a judgement. One that was cancelled is spent.
bool IsUnspent(int64_t state, int64_t outcome) {
  return state == v1::STATE_DONE && !IsJudgement(static_cast<v1::Outcome>(outcome));
}

absl::StatusOr<int64_t> CountSpent(Session& session, const std::string& board,
                                   const v1::Verdict& known) {
  constexpr char kSelect[] =
      "SELECT state, outcome, count(*) FROM attempts JOIN evaluations ON id = evaluation "
      "WHERE board = $1 AND entrant = $2 AND attempts.problem = $3 GROUP BY state, outcome";
  ASSIGN_OR_RETURN(const Rows rows,
                   session.Query(kSelect, {board, known.submitter(), known.problem()}));

  int64_t spent = 0;
  for (const Row& row : rows) {
    if (!IsUnspent(row[0].integer, row[1].integer)) spent += row[2].integer;
  }
  return spent;
}

// Keeps the columns that submissions read in step with the events.
absl::Status ApplyToTables(Session& session, const std::string& board,
                           const v1::BoardEvent& event) {
  if (event.has_closing()) {
    constexpr char kClose[] = "UPDATE boards SET closes_us = $1 WHERE name = $2 AND $1 < closes_us";
    return session.Run(kClose, {Micros(TimeOf(event.time())), board});
  }

  if (event.has_extension()) {
    const int64_t closes_us = Micros(TimeOf(event.extension().close_time()));
    return session.Run("UPDATE boards SET closes_us = $1 WHERE name = $2", {closes_us, board});
  }

  if (!event.has_grant()) return absl::OkStatus();
  constexpr char kGrant[] =
      "INSERT INTO board_grants VALUES ($1, $2, $3) "
      "ON CONFLICT (board, entrant) DO UPDATE SET attempts = board_grants.attempts + $3";
  return session.Run(kGrant, {board, event.grant().entrant(), int64_t{event.grant().attempts()}});
}

}  // namespace

absl::Status CountAttempt(Session& session, v1::Verdict& known, absl::Time now) {
  constexpr char kSelectOpenBoards[] =
      "SELECT name, max_attempts + coalesce((SELECT board_grants.attempts FROM board_grants "
      "WHERE board_grants.board = name AND board_grants.entrant = $1), 0), "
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
    const int64_t made = row[2].integer;
    ASSIGN_OR_RETURN(const int64_t spent,
                     made < allowed ? made : CountSpent(session, board, known));
    if (spent >= allowed) {
      return Unmet("you have used all ", allowed, " attempts at ", problem, " on the board ", board,
                   ", and can only practise on that problem until it closes");
    }

    // Of two transactions that take the same number at once, one is run again.
    const int64_t number = made + 1;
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
      "UPDATE boards SET events = events + 1, settled = 0 "
      "WHERE name = $1 AND events = $2 "
      "RETURNING name";
  const std::string& name = record.board().name();
  const int64_t position = record.events_size();

  bool appended = false;
  RETURN_IF_ERROR(database_.Change(Durability::kSynced, [&](Session& session) -> absl::Status {
    ASSIGN_OR_RETURN(const Rows rows, session.Query(kTakePosition, {name, position}));
    appended = !rows.empty();
    if (!appended) return absl::OkStatus();

    RETURN_IF_ERROR(ApplyToTables(session, name, event));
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
  std::string select = "SELECT id, entrant, attempts.problem, state, outcome, ";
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
    attempt.set_unspent(IsUnspent(row[3].integer, row[4].integer));

    const std::string& receipt = row[5].bytes;
    if (!receipt.empty()) (*receipts)[attempt.evaluation_id()] = receipt;
  }
  return attempts;
}

absl::StatusOr<std::vector<v1::Evaluation>> BoardStore::LatestAttempts(const std::string& board,
                                                                       absl::Time since) {
  constexpr char kSelect[] =
      "SELECT id, state, verdict FROM attempts JOIN evaluations ON id = evaluation "
      "WHERE board = $1 AND (created_us >= $2 OR state = $3 OR number = "
      "(SELECT max(number) FROM attempts AS own WHERE own.board = $1 "
      "AND own.entrant = attempts.entrant AND own.problem = attempts.problem))";
  ASSIGN_OR_RETURN(const Rows rows,
                   database_.Read(kSelect, {board, Micros(since), v1::STATE_QUEUED}));

  std::vector<v1::Evaluation> attempts;
  for (const Row& row : rows) {
    v1::Evaluation& attempt = attempts.emplace_back();
    attempt.set_id(row[0].bytes);
    attempt.set_state(static_cast<v1::State>(row[1].integer));
    if (!Decode(row[2], *attempt.mutable_verdict()).ok()) attempt.clear_verdict();
  }
  return attempts;
}

absl::StatusOr<std::map<std::string, std::string>> BoardStore::WithheldProblems(absl::Time now) {
  // Open boards come last.
  constexpr char kSelect[] =
      "SELECT problem, name, opens_us FROM board_problems JOIN boards ON name = board "
      "WHERE $1 < closes_us ORDER BY opens_us DESC";
  ASSIGN_OR_RETURN(const Rows rows, database_.Read(kSelect, {Micros(now)}));

  std::map<std::string, std::string> withheld;
  for (const Row& row : rows) {
    const bool is_open = row[2].integer <= Micros(now);
    if (is_open) {
      withheld.erase(row[0].bytes);
    } else {
      withheld[row[0].bytes] = row[1].bytes;
    }
  }
  return withheld;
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
