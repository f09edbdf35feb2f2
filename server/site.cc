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

constexpr char kHtml[] = "text/html; charset=utf-8";
constexpr char kJson[] = "application/json";

absl::Status NoPage() { return absl::NotFoundError("no such page"); }

}  // namespace

HttpReply Site::Get(const std::string& path) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(recent_, [now = absl::Now()](const auto& page) {
    return absl::AbsDuration(now - page.second.first) > absl::Seconds(1);
  });
  if (const auto found = recent_.find(path); found != recent_.end()) return found->second.second;
  const std::vector<std::string> parts =
      absl::StrSplit(absl::string_view(path).substr(path.empty() ? 0 : 1), '/');
  const absl::StatusOr<HttpReply> reply = path == "/"                               ? Index()
                                          : std::ranges::all_of(parts, IsPlainName) ? Route(parts)
                                                                                    : NoPage();
  if (reply.ok()) return (recent_[path] = {absl::Now(), *reply}).second;
  const int status = HttpStatusOf(reply.status());
  if (status != 404) Log("cannot make the page ", path, ": ", reply.status().message());
  return {status, kHtml,
          pages_.Error(status == 404 ? "There is no such page."
                                     : "This page cannot be shown just now.")};
}

absl::StatusOr<HttpReply> Site::Route(const std::vector<std::string>& parts) {
  if (parts.size() < 2 || parts[0] != "boards") return NoPage();
  return OfBoard(parts[1], {parts.begin() + 2, parts.end()});
}

absl::StatusOr<HttpReply> Site::Index() {
  ASSIGN_OR_RETURN(const std::vector<v1::Board> boards,
                   service_.store->boards.List("", limits::kListedBoards));
  std::vector<v1::BoardRecord> records;
  for (const v1::Board& board : boards) {
    ASSIGN_OR_RETURN(Boards::View view, service_.boards.Look(board.name()));
    records.push_back(std::move(view.record));
  }
  return HttpReply{.type = kHtml, .body = pages_.Boards(records)};
}

absl::StatusOr<HttpReply> Site::OfBoard(const std::string& name,
                                        const std::vector<std::string>& rest) {
  if (rest == std::vector<std::string>{"export.json"}) {
    v1::ExportBoardRequest request;
    request.set_name(name);
    ASSIGN_OR_RETURN(const v1::ExportBoardResponse response,
                     service_.boards.ExportBoard({}, request));
    return HttpReply{.type = kJson, .body = response.envelope()};
  }
  ASSIGN_OR_RETURN(const Boards::View view, service_.boards.Look(name));
  if (rest.empty()) return HttpReply{.type = kHtml, .body = pages_.Board(view.record, view.runs)};
  if (rest.size() == 1 && rest[0] == "standings.json")
    return HttpReply{.type = kJson, .body = ToJson(view.record)};
  if (rest.size() == 1 && rest[0] == "standings.csv")
    return HttpReply{.type = "text/csv; charset=utf-8", .body = StandingsCsv(view.record)};
  if (rest.size() == 2 && rest[0] == "problems") return OfProblem(view.record, rest[1]);
  if (rest[0] != "entries" ||
      !(rest.size() == 2 || (rest.size() == 3 && rest[2] == "receipt.json")))
    return NoPage();
  return OfEntry(view.record, rest[1], rest.size() == 3);
}

absl::StatusOr<HttpReply> Site::OfProblem(const v1::BoardRecord& record, const std::string& name) {
  const Position position = Position::Of(record, TimeOf(record.time()));
  if (!position.opened || !position.digests.contains(name)) return NoPage();
  ASSIGN_OR_RETURN(Pack pack, service_.problems.PinnedPack(name, position.digests.at(name)));
  ASSIGN_OR_RETURN(const Problem problem, ParseProblem(name, std::move(pack)));
  return HttpReply{.type = kHtml, .body = pages_.Problem(record.board(), PublicView(problem))};
}

absl::StatusOr<HttpReply> Site::OfEntry(const v1::BoardRecord& record, const std::string& id,
                                        bool only_receipt) {
  ASSIGN_OR_RETURN(const v1::Evaluation run,
                   service_.store->evaluations.Get(id, SubmitterOfBoard(record.board().name())));
  if (run.state() != v1::STATE_DONE) return NoPage();
  if (only_receipt) return HttpReply{.type = kJson, .body = run.receipt()};
  v1::Submission sources;
  if (record.state() == v1::BOARD_STATE_JUDGING || record.state() == v1::BOARD_STATE_CLOSED) {
    ASSIGN_OR_RETURN(sources, service_.store->evaluations.GetSubmission(id));
  }
  return HttpReply{.type = kHtml,
                   .body = pages_.Verdict(WithoutFeedback(run.verdict()), run.receipt(), sources)};
}

}  // namespace kernseal
