#include "server/boards/boards.h"

#include <algorithm>

#include "absl/time/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "proto/values.h"
#include "server/attest/receipt.h"
#include "server/boards/export.h"
#include "server/boards/rules.h"
#include "server/paging.h"

namespace kernseal {
namespace {

absl::StatusOr<Cards> CardsFor(Store& store, const v1::Board& board) {
  ASSIGN_OR_RETURN(const std::vector<KnownWorker> workers, store.jobs.Workers());
  return FindCards(workers, board.gpu_model(), board.software(), board.cards(), absl::Now());
}

}  // namespace

absl::StatusOr<Boards::View> Boards::Look(const std::string& name) {
  const std::scoped_lock lock(reading_mutex_);
  View view;
  ASSIGN_OR_RETURN(view.record, store_.boards.Get(name));
  ASSIGN_OR_RETURN(const std::vector<v1::Attempt> attempts, store_.boards.Attempts(name, nullptr));
  ASSIGN_OR_RETURN(const std::vector<v1::Evaluation> runs, store_.boards.FinishedRuns(name));
  for (const v1::Evaluation& run : runs) view.runs.push_back(WithoutFeedback(run.verdict()));
  *view.record.mutable_time() = TimestampOf(absl::Now());
  view.record.mutable_attempts()->Assign(attempts.begin(), attempts.end());
  Rank(view.runs, view.record);
  view.record.clear_attempts();
  return view;
}

template <typename Response>
absl::StatusOr<Response> Boards::Answer(const std::string& name) {
  ASSIGN_OR_RETURN(View view, Look(name));
  Response response;
  *response.mutable_record() = std::move(view.record);
  return response;
}

absl::Status Boards::Record(const std::string& name, const std::string& actor,
                            const Decision& decide) {
  for (bool appended = false; !appended;) {
    ASSIGN_OR_RETURN(const v1::BoardRecord record, store_.boards.Get(name));
    v1::BoardEvent event;
    *event.mutable_time() = TimestampOf(absl::Now());
    event.set_actor(actor);
    RETURN_IF_ERROR(decide(record.board(), Position::Of(record, TimeOf(event.time())), event));
    if (event.kind_case() == v1::BoardEvent::KIND_NOT_SET) return absl::OkStatus();
    ASSIGN_OR_RETURN(appended, store_.boards.Append(record, event));
    if (appended)
      LogEvent(v1::BoardEvent::descriptor()->FindFieldByNumber(event.kind_case())->name(),
               {{"board", name}, {"actor", actor}});
  }
  // The event is kept now, so Advance makes up for a failure.
  StartRuns(name).IgnoreError();
  return absl::OkStatus();
}

absl::Status Boards::PinProblems(const v1::Board& board,
                                 google::protobuf::RepeatedPtrField<v1::BoardProblem>& problems) {
  ASSIGN_OR_RETURN(const Cards cards, CardsFor(store_, board));
  for (v1::BoardProblem& wanted : problems) {
    ASSIGN_OR_RETURN(const Problems::Pointer problem, problems_.Find(wanted.name()));
    if (!wanted.digest().empty() && wanted.digest() != problem->digest)
      return Unmet("problem ", problem->name, " has the digest ", problem->digest, " here");
    RETURN_IF_ERROR(CheckResolves(*problem, cards, board.margin()));
    RETURN_IF_ERROR(problems_.Pin(*problem));
    wanted.set_digest(problem->digest);
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::CreateBoardResponse> Boards::CreateBoard(const Call& call,
                                                            const v1::CreateBoardRequest& request) {
  v1::Board board = request.board();
  if (board.title().empty()) board.set_title(board.name());
  if (board.cards() == 0) board.set_cards(1);
  if (!board.has_open_time()) *board.mutable_open_time() = TimestampOf(absl::Now());
  RETURN_IF_ERROR(CheckBoard(board));
  if (board.has_close_time() && TimeOf(board.close_time()) <= absl::Now())
    return Invalid("the closing time has passed");
  ASSIGN_OR_RETURN(const Cards cards, CardsFor(store_, board));
  board.set_gpu_model(cards.model);
  board.set_software(cards.workers[0].device().software());
  for (const v1::RegisterRequest& worker : cards.workers) {
    if (worker.device().emulated())
      return Unmet("a board needs GPUs, and this server only emulates");
    if (worker.device().software() != board.software())
      return Unmet("the workers on ", cards.model, " have both '", board.software(), "' and '",
                   worker.device().software(), "'; pin one as the board's software");
  }
  RETURN_IF_ERROR(PinProblems(board, *board.mutable_problems()));
  RETURN_IF_ERROR(store_.boards.Create(board));
  LogEvent("board created", {{"board", board.name()}, {"actor", call.caller.name}});
  return Answer<v1::CreateBoardResponse>(board.name());
}

absl::StatusOr<v1::ListBoardsResponse> Boards::ListBoards(const Call& /*call*/,
                                                          const v1::ListBoardsRequest& request) {
  ASSIGN_OR_RETURN(const int count, PageSize(request.page_size()));
  ASSIGN_OR_RETURN(const std::string first, FromToken("boards", request.page_token()));
  ASSIGN_OR_RETURN(std::vector<v1::Board> boards, store_.boards.List(first, count + 1));
  v1::ListBoardsResponse response;
  if (std::ssize(boards) > count) {
    response.set_next_page_token(ToToken("boards", boards.back().name()));
    boards.pop_back();
  }
  response.mutable_boards()->Assign(boards.begin(), boards.end());
  return response;
}

absl::StatusOr<v1::GetBoardResponse> Boards::GetBoard(const Call& /*call*/,
                                                      const v1::GetBoardRequest& request) {
  return Answer<v1::GetBoardResponse>(request.name());
}

absl::StatusOr<v1::SubmitEntryResponse> Boards::SubmitEntry(const Call& call,
                                                            const v1::SubmitEntryRequest& request) {
  const std::string& entrant = call.caller.name;
  RETURN_IF_ERROR(Record(
      request.board(), entrant,
      [&](const v1::Board& board, const Position& position, v1::BoardEvent& event) -> absl::Status {
        ASSIGN_OR_RETURN(const v1::Evaluation attempt,
                         store_.evaluations.Get(request.evaluation_id(), entrant));
        const v1::Verdict& verdict = attempt.verdict();
        const auto entry = position.entries.find(entrant);
        if (entry != position.entries.end() && entry->second.contains(attempt.problem()) &&
            entry->second.at(attempt.problem()) == attempt.id())
          return absl::OkStatus();
        if (position.closed || !position.opened)
          return Unmet("the board ", board.name(),
                       position.closed ? " has closed" : " is not open yet");
        if (position.disqualified.contains(entrant))
          return Unmet("you are disqualified from this board: ", position.disqualified.at(entrant));
        // Otherwise an entrant could go back to the luckiest of their confirmations.
        if (position.nominated.contains(attempt.id()))
          return Unmet("an attempt can be nominated only once; submit it again");
        if (verdict.outcome() != v1::SCORED || verdict.compared())
          return Unmet("only a SCORED evaluation that is no comparison can be nominated");
        if (std::ranges::count(verdict.boards(), board.name()) == 0)
          return Unmet("that evaluation did not count as an attempt on ", board.name());
        event.mutable_nomination()->set_problem(attempt.problem());
        event.mutable_nomination()->set_attempt_id(attempt.id());
        return absl::OkStatus();
      }));
  return Answer<v1::SubmitEntryResponse>(request.board());
}

absl::Status Boards::ChooseFinalCards(const v1::Board& board, v1::BoardEvent& event) {
  ASSIGN_OR_RETURN(const Cards cards, CardsFor(store_, board));
  event.mutable_cards()->Assign(cards.uuids.begin(), std::next(cards.uuids.begin(), board.cards()));
  return absl::OkStatus();
}

absl::Status Boards::Close(const v1::Board& board, const Position& position,
                           v1::BoardEvent& event) {
  if (!position.final_cards.empty()) return absl::OkStatus();
  event.mutable_closing();
  return ChooseFinalCards(board, event);
}

absl::StatusOr<v1::CloseBoardResponse> Boards::CloseBoard(const Call& call,
                                                          const v1::CloseBoardRequest& request) {
  RETURN_IF_ERROR(Record(request.name(), call.caller.name, std::bind_front(&Boards::Close, this)));
  return Answer<v1::CloseBoardResponse>(request.name());
}

absl::StatusOr<v1::DisqualifyEntryResponse> Boards::DisqualifyEntry(
    const Call& call, const v1::DisqualifyEntryRequest& request) {
  RETURN_IF_ERROR(CheckPublicText("the reason", request.reason()));
  RETURN_IF_ERROR(Record(request.board(), call.caller.name,
                         [&](const v1::Board&, const Position& position, v1::BoardEvent& event) {
                           if (!position.entries.contains(request.entrant()))
                             return absl::NotFoundError("this board has no entry of '" +
                                                        Printable(request.entrant(), 100) + "'");
                           event.mutable_disqualification()->set_entrant(request.entrant());
                           event.set_reason(request.reason());
                           return absl::OkStatus();
                         }));
  return Answer<v1::DisqualifyEntryResponse>(request.board());
}

absl::StatusOr<v1::RejudgeBoardResponse> Boards::RejudgeBoard(
    const Call& call, const v1::RejudgeBoardRequest& request) {
  RETURN_IF_ERROR(CheckPublicText("the reason", request.reason()));
  RETURN_IF_ERROR(Record(
      request.name(), call.caller.name,
      [&](const v1::Board& board, const Position& position, v1::BoardEvent& event) -> absl::Status {
        event.set_reason(request.reason());
        for (const v1::BoardProblem& problem : board.problems())
          event.mutable_rejudging()->add_problems()->set_name(problem.name());
        RETURN_IF_ERROR(PinProblems(board, *event.mutable_rejudging()->mutable_problems()));
        return position.closed ? ChooseFinalCards(board, event) : absl::OkStatus();
      }));
  return Answer<v1::RejudgeBoardResponse>(request.name());
}

absl::StatusOr<v1::ExportBoardResponse> Boards::ExportBoard(const Call& /*call*/,
                                                            const v1::ExportBoardRequest& request) {
  const std::scoped_lock lock(reading_mutex_);
  // Whatever was stored before this time is in the export.
  const absl::Time now = absl::Now();
  ASSIGN_OR_RETURN(const std::vector<v1::Evaluation> finished,
                   store_.boards.FinishedRuns(request.name()));
  ASSIGN_OR_RETURN(v1::BoardRecord record, store_.boards.Get(request.name()));
  std::map<std::string, std::string> receipts;
  ASSIGN_OR_RETURN(std::vector<v1::Attempt> attempts,
                   store_.boards.Attempts(request.name(), &receipts));
  *record.mutable_time() = TimestampOf(now);
  const Position position = Position::Of(record, now);
  for (v1::Attempt& attempt : attempts) {
    if (const auto found = receipts.find(attempt.evaluation_id()); found != receipts.end()) {
      ASSIGN_OR_RETURN(const Receipt receipt, ReadUnverifiedReceipt(found->second));
      attempt.set_receipt_sha256(receipt.payload_sha256);
      if (position.nominated.contains(found->first)) record.add_receipts(found->second);
    }
    *record.add_attempts() = std::move(attempt);
  }
  std::vector<v1::Verdict> runs;
  for (const v1::Evaluation& run : finished) {
    runs.push_back(run.verdict());
    record.add_receipts(run.receipt());
  }
  Rank(runs, record);
  v1::ExportBoardResponse response;
  ASSIGN_OR_RETURN(*response.mutable_envelope(), SignExport(key_, record));
  return response;
}

absl::Status Boards::StartRun(const v1::Board& board, const Position& position,
                              const v1::BoardRun& run) {
  ASSIGN_OR_RETURN(const v1::Submission attempt,
                   store_.evaluations.GetSubmission(run.attempt_id()));
  Order order{.request_id = KeyOf(run),
              .model = board.gpu_model(),
              .software = board.software(),
              .thorough = run.final()};
  if (run.final()) order.cards = position.final_cards;
  order.submission.set_problem(attempt.problem());
  *order.submission.mutable_files() = attempt.files();
  *order.submission.mutable_options() = attempt.options();
  order.submission.set_cards(static_cast<int32_t>(order.cards.size()));
  order.known.set_problem(attempt.problem());
  order.known.set_problem_digest(position.digests.at(attempt.problem()));
  order.known.set_submitter(SubmitterOfBoard(board.name()));
  *order.known.mutable_run() = run;
  return store_.evaluations.Submit(order, absl::Now()).status();
}

bool Boards::IsRetryDue(const std::string& failed, int retries) {
  const absl::StatusOr<v1::Evaluation> run = store_.evaluations.Get(failed);
  return run.ok() &&
         absl::Now() >= TimeOf(run->verdict().sign_time()) + retry_pause_ * retries * retries;
}

absl::Status Boards::StartRuns(const std::string& name) {
  // In this order, so that every run that is read belongs to an event that is read.
  ASSIGN_OR_RETURN(auto runs, store_.boards.Runs(name));
  ASSIGN_OR_RETURN(const v1::BoardRecord record, store_.boards.Get(name));
  const Position position = Position::Of(record, absl::Now());
  bool settled = !position.final_cards.empty() || !record.board().has_close_time();
  for (v1::BoardRun run : position.WantedRuns()) {
    for (std::string failed;; run.set_retries(run.retries() + 1)) {
      const auto made = runs.extract(KeyOf(run));
      if (made.empty() && (failed.empty() || IsRetryDue(failed, run.retries())))
        RETURN_IF_ERROR(StartRun(record.board(), position, run));
      const bool ended = !made.empty() && made.mapped().state != v1::STATE_QUEUED;
      settled = settled && ended;
      if (!ended || Decides(run, made.mapped().outcome)) break;
      failed = made.mapped().id;
    }
  }
  for (const auto& [key, run] : runs) {
    if (run.state == v1::STATE_QUEUED && position.IsMoot(key))
      RETURN_IF_ERROR(store_.evaluations.Cancel(run.id, absl::Now()));
  }
  return settled ? store_.boards.Settle(record) : absl::OkStatus();
}

absl::Status Boards::Advance() {
  ASSIGN_OR_RETURN(const std::vector<std::string> names, store_.boards.Unsettled());
  absl::Status status;
  for (const std::string& name : names) {
    const auto close_if_due = [&](const v1::Board& board, const Position& position,
                                  v1::BoardEvent& event) {
      return position.closed ? WithContext(Close(board, position, event),
                                           "the final of board " + name + " cannot start")
                             : absl::OkStatus();
    };
    status.Update(Record(name, "", close_if_due));
    status.Update(StartRuns(name));
  }
  return status;
}

}  // namespace kernseal
