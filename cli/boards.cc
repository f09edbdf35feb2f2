// kernseal board, but for submit, which is an evaluation.

#include <unistd.h>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/limits.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/sources.h"
#include "cli/terminal.h"
#include "proto/values.h"
#include "server/attest/envelope.h"
#include "server/boards/export.h"

namespace kernseal {
namespace {

absl::StatusOr<google::protobuf::Timestamp> ParseTime(const std::string& text) {
  for (const char* format :
       {"%Y-%m-%d%ET%H:%M:%E*S%Ez", "%Y-%m-%d%ET%H:%M%Ez", "%Y-%m-%d %H:%M:%E*S%Ez", "%Y-%m-%d"}) {
    absl::Time time;
    if (absl::ParseTime(format, text, &time, nullptr) &&
        absl::AbsDuration(time - absl::UnixEpoch()) < absl::InfiniteDuration())
      return TimestampOf(time);
  }
  return Invalid("'", text,
                 "' must be a time with its zone, such as 2027-01-31T18:00Z, or a date, which "
                 "means its start in UTC");
}

std::string ProblemNames(const v1::Board& board) {
  return absl::StrJoin(
      board.problems(), ", ",
      [](std::string* text, const v1::BoardProblem& problem) { *text += problem.name(); });
}

std::string BoardText(const v1::BoardRecord& record) {
  const v1::Board& board = record.board();
  const std::string state = v1::BoardState_Name(record.state());
  const std::string heading = absl::StrFormat(
      "%s  %s\n%s on %s (%s)\nOpens %s, closes %s. %d attempts at each problem; margin %g%%.\n\n",
      state.substr(state.rfind('_') + 1), board.title(), ProblemNames(board), board.gpu_model(),
      board.software(), When(board.open_time()),
      board.has_close_time() ? When(board.close_time()) : "when an admin says",
      board.max_attempts(), 100 * board.margin());
  Table table({"rank", "entrant", "at least", "speedup", "at most", "attempts", ""});
  for (const v1::Standing& standing : record.standings()) {
    const auto figure = [&](double value) {
      return standing.has_score() ? absl::StrFormat("%.3fx", value) : "";
    };
    table.Add({standing.has_score() ? absl::StrCat(standing.rank()) : "-", standing.entrant(),
               figure(standing.score().low()), figure(standing.score().value()),
               figure(standing.score().high()), absl::StrCat(standing.attempts()),
               standing.too_close_to_call() ? "too close to call" : standing.note()});
  }
  return heading + (record.standings().empty() ? "There are no entries.\n" : table.Text());
}

// Print would take the carriage returns out of CSV, whose text is printable already.
void Show(const v1::BoardRecord& record, const BoardOptions& options) {
  if (options.csv) return WriteAll(STDOUT_FILENO, StandingsCsv(record)).IgnoreError();
  Print(options.json ? ToJson(record) + "\n" : BoardText(record));
}

template <typename Response>
ExitCode CallAndShow(const google::protobuf::Message& request, const BoardOptions& options,
                     const Remote& remote) {
  ASSIGN_OR_RETURN(const auto client, Client::Connect(remote));
  ASSIGN_OR_RETURN(const Response response, client->Call<Response>(request));
  Show(response.record(), options);
  return kExitPassed;
}

ExitCode ListBoards(const BoardOptions& options, const Remote& remote) {
  if (options.csv) return Invalid("--csv is for the standings of one board");
  ASSIGN_OR_RETURN(const auto client, Client::Connect(remote));
  v1::ListBoardsRequest request;
  v1::ListBoardsResponse all;
  do {
    ASSIGN_OR_RETURN(const auto page, client->Call<v1::ListBoardsResponse>(request));
    all.mutable_boards()->MergeFrom(page.boards());
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  Table table({"board", "title", "problems", "GPU"});
  for (const v1::Board& board : all.boards())
    table.Add({board.name(), board.title(), ProblemNames(board), board.gpu_model()});
  Print(options.json ? ToJson(all) + "\n" : table.Text());
  return kExitPassed;
}

}  // namespace

ExitCode CreateBoard(const BoardOptions& options, const Remote& remote) {
  v1::CreateBoardRequest request;
  v1::Board& board = *request.mutable_board();
  board.set_name(Printable(options.name));
  board.set_title(Printable(options.title));
  for (const std::string& text : options.problems) {
    const std::pair<std::string, std::string> parts =
        absl::StrSplit(Printable(text), absl::MaxSplits('@', 1));
    v1::BoardProblem& problem = *board.add_problems();
    problem.set_name(parts.first);
    problem.set_digest(parts.second);
  }
  board.set_gpu_model(Printable(options.gpu_model));
  board.set_software(Printable(options.software));
  if (!options.opens.empty()) {
    ASSIGN_OR_RETURN(*board.mutable_open_time(), ParseTime(options.opens));
  }
  if (!options.closes.empty()) {
    ASSIGN_OR_RETURN(*board.mutable_close_time(), ParseTime(options.closes));
  }
  board.set_max_attempts(options.attempts);
  board.set_margin(options.margin_percent / 100);
  board.set_cards(options.cards);
  return CallAndShow<v1::CreateBoardResponse>(request, options, remote);
}

ExitCode ShowBoard(const BoardOptions& options, const Remote& remote) {
  if (options.name.empty()) return ListBoards(options, remote);
  v1::GetBoardRequest request;
  request.set_name(Printable(options.name));
  return CallAndShow<v1::GetBoardResponse>(request, options, remote);
}

ExitCode Nominate(const BoardOptions& options, const Remote& remote) {
  v1::SubmitEntryRequest request;
  request.set_board(Printable(options.name));
  request.set_evaluation_id(Printable(options.subject));
  return CallAndShow<v1::SubmitEntryResponse>(request, options, remote);
}

ExitCode CloseBoard(const BoardOptions& options, const Remote& remote) {
  v1::CloseBoardRequest request;
  request.set_name(Printable(options.name));
  return CallAndShow<v1::CloseBoardResponse>(request, options, remote);
}

ExitCode Disqualify(const BoardOptions& options, const Remote& remote) {
  v1::DisqualifyEntryRequest request;
  request.set_board(Printable(options.name));
  request.set_entrant(Printable(options.subject));
  request.set_reason(Printable(options.reason));
  return CallAndShow<v1::DisqualifyEntryResponse>(request, options, remote);
}

ExitCode Rejudge(const BoardOptions& options, const Remote& remote) {
  v1::RejudgeBoardRequest request;
  request.set_name(Printable(options.name));
  request.set_reason(Printable(options.reason));
  return CallAndShow<v1::RejudgeBoardResponse>(request, options, remote);
}

ExitCode ExportBoard(const BoardOptions& options, const Remote& remote) {
  v1::ExportBoardRequest request;
  request.set_name(Printable(options.name));
  ASSIGN_OR_RETURN(const auto client, Client::Connect(remote));
  ASSIGN_OR_RETURN(const auto response, client->Call<v1::ExportBoardResponse>(request));
  if (options.file.empty()) Print(response.envelope() + "\n");
  const absl::Status written =
      options.file.empty() ? absl::OkStatus() : ReplaceFile(options.file, response.envelope());
  return written.ok() ? ExitCode(kExitPassed) : Invalid(written.message());
}

ExitCode AuditBoard(const BoardOptions& options) {
  ASSIGN_OR_RETURN(const std::vector<PublicKey> keys, ReadKeys(options.key));
  ASSIGN_OR_RETURN(const std::string envelope, ReadNamedFile(options.file, limits::kResponseBytes));
  const absl::StatusOr<v1::BoardRecord> record = AuditExport(keys, envelope);
  if (!record.ok()) {
    Log("AUDIT FAILED: ", record.status().message());
    return kExitRejected;
  }
  Show(*record, options);
  Log("audited: the standings as of ", When(record->time()), " follow from the export's ",
      record->receipts_size(), " receipts");
  int code = kExitPassed;
  for (const std::string& path : options.receipts) {
    ASSIGN_OR_RETURN(const std::string receipt, ReadNamedFile(path, limits::kResponseBytes));
    const absl::StatusOr<std::string> fate = TraceReceipt(keys, *record, receipt);
    Log(path, ": ", fate.value_or(Message(fate.status())));
    code = fate.ok() ? code : kExitRejected;
  }
  return code;
}

}  // namespace kernseal
