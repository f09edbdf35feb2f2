#include "server/site.h"

#include <algorithm>

#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "base/limits.h"
#include "base/log.h"
#include "base/text.h"
#include "proto/values.h"
#include "server/attest/receipt.h"
#include "server/boards/export.h"

namespace kernseal {
namespace {

constexpr absl::Duration kPageCacheTime = absl::Seconds(1);

constexpr char kHtmlType[] = "text/html; charset=utf-8";

absl::Status NoPage() { return absl::NotFoundError("no such page"); }

HttpReply HtmlReply(std::string body) { return {kHttpOk, kHtmlType, std::move(body)}; }

HttpReply JsonReply(std::string body) { return {kHttpOk, "application/json", std::move(body)}; }

HttpReply CsvReply(std::string body) {
  return {kHttpOk, "text/csv; charset=utf-8", std::move(body)};
}

// "/boards/winter" gives "boards" and "winter".
std::vector<std::string> PartsOfPath(absl::string_view path) {
  if (!path.empty()) path.remove_prefix(1);
  return absl::StrSplit(path, '/');
}

// Until a board closes, its entrants could copy from each other.
bool AreSourcesPublic(const v1::BoardRecord& record) {
  return record.state() == v1::BOARD_STATE_JUDGING || record.state() == v1::BOARD_STATE_CLOSED;
}

}  // namespace

HttpReply Site::Get(const std::string& path) {
  const std::scoped_lock lock(mutex_);

  DropOldPages();
  const auto cached = cache_.find(path);
  if (cached != cache_.end()) return cached->second.reply;

  const absl::StatusOr<HttpReply> reply = Route(path);
  if (!reply.ok()) return ErrorPage(path, reply.status());

  cache_[path] = CachedPage{absl::Now(), *reply};
  return *reply;
}

void Site::DropOldPages() {
  const absl::Time now = absl::Now();
  const auto is_old = [now](const auto& entry) {
    // The clock may have been set back.
    const absl::Duration age = absl::AbsDuration(now - entry.second.made);
    return age > kPageCacheTime;
  };

  std::erase_if(cache_, is_old);
}

HttpReply Site::ErrorPage(const std::string& path, const absl::Status& failure) const {
  const int status = HttpStatusOf(failure);
  if (status == kHttpNotFound) return {status, kHtmlType, pages_.Error("There is no such page.")};

  Log("cannot make the page ", path, ": ", failure.message());
  return {status, kHtmlType, pages_.Error("This page cannot be shown just now.")};
}

absl::StatusOr<HttpReply> Site::Route(const std::string& path) {
  if (path == "/") return IndexPage();

  const std::vector<std::string> parts = PartsOfPath(path);
  if (!std::ranges::all_of(parts, IsPlainName)) return NoPage();
  if (parts.size() < 2 || parts[0] != "boards") return NoPage();

  const std::string& board = parts[1];
  const std::vector<std::string> rest(parts.begin() + 2, parts.end());
  return RouteInBoard(board, rest);
}

absl::StatusOr<HttpReply> Site::RouteInBoard(const std::string& name,
                                             const std::vector<std::string>& rest) {
  if (rest.size() == 1 && rest[0] == "export.json") return ExportFile(name);

  ASSIGN_OR_RETURN(const Boards::View view, service_.boards.GetView(name));
  const v1::BoardRecord& record = view.record;
  if (rest.empty()) return HtmlReply(pages_.Board(record, view.runs, WorkOf(record)));

  const std::string& section = rest[0];
  if (rest.size() == 1) {
    if (section == "standings.json") return JsonReply(ToJson(record));
    if (section == "standings.csv") return CsvReply(StandingsCsv(record));
  } else if (rest.size() == 2) {
    if (section == "problems") return ProblemPage(record, rest[1]);
    if (section == "entries") return RunPage(record, rest[1]);
  } else if (rest.size() == 3) {
    if (section == "entries" && rest[2] == "receipt.json") return ReceiptFile(record, rest[1]);
  }
  return NoPage();
}

absl::StatusOr<HttpReply> Site::IndexPage() {
  ASSIGN_OR_RETURN(const std::vector<v1::Board> boards,
                   service_.store->boards.List(/*first=*/"", limits::kListedBoards));

  std::vector<v1::BoardRecord> records;
  for (const v1::Board& board : boards) {
    ASSIGN_OR_RETURN(Boards::View view, service_.boards.GetView(board.name()));
    records.push_back(std::move(view.record));
  }

  return HtmlReply(pages_.Boards(records));
}

absl::StatusOr<HttpReply> Site::ExportFile(const std::string& board) {
  v1::ExportBoardRequest request;
  request.set_name(board);

  ASSIGN_OR_RETURN(const v1::ExportBoardResponse response,
                   service_.boards.ExportBoard(Call(), request));
  return JsonReply(response.envelope());
}

absl::StatusOr<HttpReply> Site::ProblemPage(const v1::BoardRecord& record,
                                            const std::string& name) {
  const Position position = Position::Of(record, TimeOf(record.time()));
  if (!position.opened || !position.digests.contains(name)) return NoPage();

  // Another board, which has not opened, may have it too.
  ASSIGN_OR_RETURN(const auto withheld, service_.store->boards.WithheldProblems(absl::Now()));
  if (withheld.contains(name)) return NoPage();

  ASSIGN_OR_RETURN(const Problem problem, PinnedProblem(name, position.digests.at(name)));
  return HtmlReply(pages_.Problem(record.board(), PublicView(problem)));
}

absl::StatusOr<Problem> Site::PinnedProblem(const std::string& name, const std::string& digest) {
  ASSIGN_OR_RETURN(Pack pack, service_.problems.PinnedPack(name, digest));
  return ParseProblem(name, std::move(pack));
}

WorkOfCases Site::WorkOf(const v1::BoardRecord& record) {
  const Position position = Position::Of(record, TimeOf(record.time()));

  WorkOfCases work;
  for (const auto& [name, digest] : position.digests) {
    const absl::StatusOr<Problem> problem = PinnedProblem(name, digest);
    if (!problem.ok()) continue;

    for (const Case& shape : problem->cases) work[{name, shape.name}] = {shape.bytes, shape.flops};
  }
  return work;
}

absl::StatusOr<HttpReply> Site::RunPage(const v1::BoardRecord& record, const std::string& id) {
  ASSIGN_OR_RETURN(const v1::Evaluation run, GetFinishedRun(record, id));

  v1::Submission sources;
  if (AreSourcesPublic(record)) {
    ASSIGN_OR_RETURN(sources, service_.store->evaluations.GetSubmission(id));
  }

  const v1::Verdict verdict = WithoutFeedback(run.verdict());
  return HtmlReply(pages_.Verdict(verdict, run.receipt(), sources, WorkOf(record)));
}

absl::StatusOr<HttpReply> Site::ReceiptFile(const v1::BoardRecord& record, const std::string& id) {
  ASSIGN_OR_RETURN(const v1::Evaluation run, GetFinishedRun(record, id));
  return JsonReply(run.receipt());
}

absl::StatusOr<v1::Evaluation> Site::GetFinishedRun(const v1::BoardRecord& record,
                                                    const std::string& id) {
  const std::string submitter = SubmitterOfBoard(record.board().name());
  ASSIGN_OR_RETURN(v1::Evaluation run, service_.store->evaluations.Get(id, submitter));

  if (run.state() != v1::STATE_DONE) return NoPage();
  return run;
}

}  // namespace kernseal
