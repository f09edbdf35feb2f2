// kernseal board, but for submit, which is an evaluation.

#include <unistd.h>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/limits.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/output_files.h"
#include "cli/sources.h"
#include "cli/terminal.h"
#include "proto/board_terms.h"
#include "proto/values.h"
#include "server/attest/envelope.h"
#include "server/boards/export.h"

namespace kernseal {
namespace {

constexpr const char* kTimeFormats[] = {
    "%Y-%m-%d%ET%H:%M:%E*S%Ez",
    "%Y-%m-%d%ET%H:%M%Ez",
    "%Y-%m-%d %H:%M:%E*S%Ez",
    "%Y-%m-%d",
};

absl::StatusOr<google::protobuf::Timestamp> ParseTime(const std::string& text) {
  for (const char* format : kTimeFormats) {
    absl::Time time;
    if (!absl::ParseTime(format, text, &time, nullptr)) continue;

    // Abseil takes "infinite-future" and "infinite-past" in any format.
    const bool is_finite = absl::AbsDuration(time - absl::UnixEpoch()) < absl::InfiniteDuration();
    if (is_finite) return TimestampOf(time);
  }

  return Invalid("'", text,
                 "' must be a time with its zone, such as 2027-01-31T18:00Z, or a date, which "
                 "means its start in UTC");
}

// From NAME or NAME@DIGEST.
v1::BoardProblem ParseBoardProblem(const std::string& text) {
  const std::string printable = Printable(text);
  const std::pair<std::string, std::string> parts =
      absl::StrSplit(printable, absl::MaxSplits('@', 1));

  v1::BoardProblem problem;
  problem.set_name(parts.first);
  problem.set_digest(parts.second);
  return problem;
}

std::string ProblemNames(const v1::Board& board) {
  std::vector<std::string> names;
  for (const v1::BoardProblem& problem : board.problems()) names.push_back(problem.name());
  return absl::StrJoin(names, ", ");
}

// Such as "OPEN" for BOARD_STATE_OPEN.
std::string ShortStateName(v1::BoardState state) {
  const std::string name = v1::BoardState_Name(state);
  return name.substr(name.rfind('_') + 1);
}

std::string BoardHeading(const v1::BoardRecord& record) {
  const v1::Board& board = record.board();
  const std::string opens = When(board.open_time());
  const auto close_time = ActualCloseTime(record);
  const std::string closes = close_time ? When(*close_time) : "when an admin says";

  std::string text = absl::StrFormat("%s  %s\n", ShortStateName(record.state()), board.title());
  absl::StrAppendFormat(&text, "%s on %s (%s)\n", ProblemNames(board), board.gpu_model(),
                        board.software());
  absl::StrAppendFormat(&text, "Opens %s, closes %s. ", opens, closes);
  const char* attempts = board.max_attempts() == 1 ? "attempt" : "attempts";
  absl::StrAppendFormat(&text, "%d %s at each problem", board.max_attempts(), attempts);
  if (board.margin() > 0) absl::StrAppendFormat(&text, "; margin %g%%", 100 * board.margin());
  text += ".\n";

  for (const v1::BoardProblem& problem : PresentProblems(record)) {
    if (problem.resolution() == 0) continue;
    absl::StrAppendFormat(&text, "On %s it resolves a difference of %g%%.\n", problem.name(),
                          100 * problem.resolution());
  }
  if (board.head_to_head()) text += "Its final plays close entries head to head.\n";
  if (record.needs_rejudge()) {
    text += "Turns are now timed otherwise than when it began, so it needs 'board rejudge'.\n";
  }
  return text + "\n";
}

std::string SpeedupCell(double speedup) { return absl::StrFormat("%.3fx", speedup); }

std::vector<std::string> StandingRow(const v1::Standing& standing) {
  const std::string attempts = absl::StrCat(standing.attempts());
  const std::string note = standing.too_close_to_call() ? "too close to call" : standing.note();
  if (!standing.has_score()) return {"-", standing.entrant(), "", "", "", attempts, note};

  const std::string rank = absl::StrCat(standing.rank());
  const std::string at_least = SpeedupCell(standing.score().low());
  const std::string speedup = SpeedupCell(standing.score().value());
  const std::string at_most = SpeedupCell(standing.score().high());
  return {rank, standing.entrant(), at_least, speedup, at_most, attempts, note};
}

std::string RangeCell(const v1::Interval& speedup) {
  if (speedup.value() == 0) return "";
  return absl::StrFormat("%.3f to %.3f", speedup.low(), speedup.high());
}

std::string MatchesText(const v1::BoardRecord& record) {
  if (record.matches().empty()) return "";

  Table table({"challenger", "leader", "speedup", "by the witness", ""});
  for (const v1::Match& match : record.matches()) {
    table.Add({match.challenger(), match.leader(), RangeCell(match.speedup()),
               RangeCell(match.witness_speedup()), ResultText(match)});
  }
  return "\n" + table.Text();
}

std::string BoardText(const v1::BoardRecord& record) {
  const std::string heading = BoardHeading(record);
  if (record.standings().empty()) return heading + "There are no entries.\n";

  Table table({"rank", "entrant", "at least", "speedup", "at most", "attempts", ""});
  for (const v1::Standing& standing : record.standings()) table.Add(StandingRow(standing));
  return heading + table.Text() + MatchesText(record);
}

void PrintBoard(const v1::BoardRecord& record, const BoardOptions& options) {
  if (options.csv) {
    // Print would take the carriage returns out of CSV, whose text is printable already.
    WriteAll(STDOUT_FILENO, StandingsCsv(record)).IgnoreError();
  } else if (options.json) {
    Print(ToJson(record) + "\n");
  } else {
    Print(BoardText(record));
  }
}

// For a call whose response holds the board's record.
template <typename Response>
ExitCode CallAndPrint(const google::protobuf::Message& request, const BoardOptions& options,
                      const Remote& remote) {
  ASSIGN_OR_RETURN(const auto client, Client::Connect(remote));
  ASSIGN_OR_RETURN(const Response response, client->Call<Response>(request));

  PrintBoard(response.record(), options);
  return kExitPassed;
}

// Every page, as one.
absl::StatusOr<v1::ListBoardsResponse> FetchBoards(Client& client) {
  v1::ListBoardsRequest request;
  v1::ListBoardsResponse all;
  do {
    ASSIGN_OR_RETURN(const auto page, client.Call<v1::ListBoardsResponse>(request));
    all.mutable_boards()->MergeFrom(page.boards());
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  return all;
}

ExitCode ListBoards(const BoardOptions& options, const Remote& remote) {
  if (options.csv) return Invalid("--csv is for the standings of one board");

  ASSIGN_OR_RETURN(const auto client, Client::Connect(remote));
  ASSIGN_OR_RETURN(const v1::ListBoardsResponse all, FetchBoards(*client));

  Table table({"board", "title", "problems", "GPU"});
  for (const v1::Board& board : all.boards()) {
    table.Add({board.name(), board.title(), ProblemNames(board), board.gpu_model()});
  }
  Print(options.json ? ToJson(all) + "\n" : table.Text());
  return kExitPassed;
}

// Logs what the audited record made of each of the receipts at `paths`.
ExitCode TraceReceiptFiles(const std::vector<PublicKey>& keys, const v1::BoardRecord& record,
                           const std::vector<std::string>& paths) {
  if (paths.empty()) return kExitPassed;
  const ReceiptTracer tracer(keys, record);

  int code = kExitPassed;
  for (const std::string& path : paths) {
    ASSIGN_OR_RETURN(const std::string receipt, ReadNamedFile(path, limits::kResponseBytes));

    const absl::StatusOr<std::string> finding = tracer.Trace(receipt);
    if (finding.ok()) {
      Log(path, ": ", *finding);
    } else {
      Log(path, ": ", finding.status().message());
      code = kExitRejected;
    }
  }
  return code;
}

}  // namespace

ExitCode CreateBoard(const BoardOptions& options, const Remote& remote) {
  v1::CreateBoardRequest request;
  v1::Board& board = *request.mutable_board();
  board.set_name(Printable(options.name));
  board.set_title(Printable(options.title));

  for (const std::string& text : options.problems) *board.add_problems() = ParseBoardProblem(text);
  board.set_gpu_model(Printable(options.gpu_model));
  board.set_software(Printable(options.software));

  if (!options.opens.empty()) {
    ASSIGN_OR_RETURN(*board.mutable_open_time(), ParseTime(options.opens));
  }
  if (!options.closes.empty()) {
    ASSIGN_OR_RETURN(*board.mutable_close_time(), ParseTime(options.closes));
  }

  board.set_max_attempts(options.attempts);
  if (options.margin_percent == 0.0) return Invalid("the margin must be over 0%, or be left out");
  board.set_margin(options.margin_percent.value_or(0) / 100);
  board.set_cards(options.cards);
  board.set_head_to_head(options.head_to_head);
  return CallAndPrint<v1::CreateBoardResponse>(request, options, remote);
}

ExitCode ShowBoard(const BoardOptions& options, const Remote& remote) {
  if (options.name.empty()) return ListBoards(options, remote);

  v1::GetBoardRequest request;
  request.set_name(Printable(options.name));
  return CallAndPrint<v1::GetBoardResponse>(request, options, remote);
}

ExitCode Nominate(const BoardOptions& options, const Remote& remote) {
  v1::SubmitEntryRequest request;
  request.set_board(Printable(options.name));
  request.set_evaluation_id(Printable(options.subject));
  return CallAndPrint<v1::SubmitEntryResponse>(request, options, remote);
}

ExitCode CloseBoard(const BoardOptions& options, const Remote& remote) {
  v1::CloseBoardRequest request;
  request.set_name(Printable(options.name));
  return CallAndPrint<v1::CloseBoardResponse>(request, options, remote);
}

ExitCode Disqualify(const BoardOptions& options, const Remote& remote) {
  v1::DisqualifyEntryRequest request;
  request.set_board(Printable(options.name));
  request.set_entrant(Printable(options.subject));
  request.set_reason(Printable(options.reason));
  return CallAndPrint<v1::DisqualifyEntryResponse>(request, options, remote);
}

ExitCode Reinstate(const BoardOptions& options, const Remote& remote) {
  v1::ReinstateEntryRequest request;
  request.set_board(Printable(options.name));
  request.set_entrant(Printable(options.subject));
  request.set_reason(Printable(options.reason));
  return CallAndPrint<v1::ReinstateEntryResponse>(request, options, remote);
}

ExitCode Extend(const BoardOptions& options, const Remote& remote) {
  v1::ExtendBoardRequest request;
  request.set_name(Printable(options.name));
  ASSIGN_OR_RETURN(*request.mutable_close_time(), ParseTime(options.closes));
  request.set_reason(Printable(options.reason));
  return CallAndPrint<v1::ExtendBoardResponse>(request, options, remote);
}

ExitCode Grant(const BoardOptions& options, const Remote& remote) {
  v1::GrantAttemptsRequest request;
  request.set_board(Printable(options.name));
  request.set_entrant(Printable(options.subject));
  request.set_attempts(options.attempts);
  request.set_reason(Printable(options.reason));
  return CallAndPrint<v1::GrantAttemptsResponse>(request, options, remote);
}

ExitCode Rejudge(const BoardOptions& options, const Remote& remote) {
  v1::RejudgeBoardRequest request;
  request.set_name(Printable(options.name));
  request.set_reason(Printable(options.reason));
  return CallAndPrint<v1::RejudgeBoardResponse>(request, options, remote);
}

ExitCode ExportBoard(const BoardOptions& options, const Remote& remote) {
  RETURN_IF_ERROR(CheckOutputFiles({{"the export", options.file}}, remote.Files()));

  v1::ExportBoardRequest request;
  request.set_name(Printable(options.name));
  ASSIGN_OR_RETURN(const auto client, Client::Connect(remote));
  ASSIGN_OR_RETURN(const auto response, client->Call<v1::ExportBoardResponse>(request));

  if (options.file.empty()) {
    Print(response.envelope() + "\n");
    return kExitPassed;
  }

  const absl::Status written = ReplaceFile(options.file, response.envelope());
  if (!written.ok()) return Invalid(written.message());
  return kExitPassed;
}

ExitCode AuditBoard(const BoardOptions& options) {
  ASSIGN_OR_RETURN(const std::vector<PublicKey> keys, ReadKeys(options.key));
  ASSIGN_OR_RETURN(const std::string envelope, ReadNamedFile(options.file, limits::kResponseBytes));

  const absl::StatusOr<v1::BoardRecord> record = AuditExport(keys, envelope);
  if (!record.ok()) {
    Log("AUDIT FAILED: ", record.status().message());
    return kExitRejected;
  }

  PrintBoard(*record, options);
  Log("audited: the standings as of ", When(record->time()), " follow from the export's ",
      record->receipts_size(), " receipts");
  return TraceReceiptFiles(keys, *record, options.receipts);
}

}  // namespace kernseal
