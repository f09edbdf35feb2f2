#include "server/boards/boards.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <utility>

#include "absl/time/clock.h"
#include "base/limits.h"
#include "base/log.h"
#include "base/text.h"
#include "proto/protocol_version.h"
#include "proto/values.h"
#include "server/attest/receipt.h"
#include "server/boards/events.h"
#include "server/boards/export.h"
#include "server/boards/ranking.h"
#include "server/boards/rules.h"
#include "server/boards/runs.h"
#include "server/paging.h"

namespace kernseal {
namespace {

// What page tokens call the list of boards.
constexpr char kBoardList[] = "boards";

v1::Board WithDefaults(v1::Board board) {
  if (board.title().empty()) board.set_title(board.name());
  if (board.cards() == 0) board.set_cards(1);
  if (!board.has_head_to_head()) board.set_head_to_head(true);
  board.set_max_rematches(board.head_to_head() ? limits::kRematches : 0);
  board.set_rematch_draws(board.head_to_head());
  board.set_protocol_version(kProtocolVersion);
  if (!board.has_open_time()) *board.mutable_open_time() = TimestampOf(absl::Now());
  return board;
}

// Gives the board the whole name of its cards' model, and the software that they all have.
absl::Status PinModelAndSoftware(const Cards& cards, v1::Board& board) {
  board.set_gpu_model(cards.model);
  board.set_software(cards.workers[0].device().software());

  for (const v1::RegisterRequest& worker : cards.workers) {
    const v1::Device& device = worker.device();
    if (device.emulated()) return Unmet("a board needs GPUs, and this server only emulates");

    if (device.software() != board.software()) {
      return Unmet("the workers on ", cards.model, " have both '", board.software(), "' and '",
                   device.software(), "'; pin one as the board's software");
    }
  }
  return absl::OkStatus();
}

// The name of its field in BoardEvent, such as "nomination".
std::string KindOfEvent(const v1::BoardEvent& event) {
  return v1::BoardEvent::descriptor()->FindFieldByNumber(event.kind_case())->name();
}

// Lists every attempt in an export's record. Only those that were nominated have their whole
// receipts there, and the others just a hash.
absl::Status ExportAttempts(BoardStore& store, const Position& position, v1::BoardRecord& record) {
  std::map<std::string, std::string> envelopes;
  ASSIGN_OR_RETURN(std::vector<v1::Attempt> attempts, store.Attempts(position.board, &envelopes));

  for (v1::Attempt& attempt : attempts) {
    const std::string& id = attempt.evaluation_id();
    if (envelopes.contains(id)) {
      const std::string& envelope = envelopes.at(id);
      ASSIGN_OR_RETURN(const Receipt receipt, ReadUnverifiedReceipt(envelope));
      attempt.set_receipt_sha256(receipt.payload_sha256);
      if (position.nominated.contains(id)) record.add_receipts(envelope);
    }

    *record.add_attempts() = std::move(attempt);
  }
  return absl::OkStatus();
}

}  // namespace

// Reading

absl::StatusOr<Boards::View> Boards::GetView(const std::string& name) {
  const std::scoped_lock lock(reading_mutex_);

  View view;
  ASSIGN_OR_RETURN(view.record, store_.boards.Get(name));
  ASSIGN_OR_RETURN(const std::vector<v1::Attempt> attempts, store_.boards.Attempts(name, nullptr));
  ASSIGN_OR_RETURN(const std::vector<v1::Evaluation> runs, FinishedRuns(store_.boards, name));
  for (const v1::Evaluation& run : runs) view.runs.push_back(WithoutFeedback(run.verdict()));

  // The attempts are there only for Rank to count.
  *view.record.mutable_time() = TimestampOf(absl::Now());
  view.record.mutable_attempts()->Assign(attempts.begin(), attempts.end());
  Rank(view.runs, view.record);
  view.record.clear_attempts();

  const Position position = Position::Of(view.record, TimeOf(view.record.time()));
  view.record.set_needs_rejudge(!position.closed && position.protocol_version != kProtocolVersion);
  if (std::ranges::any_of(view.record.events(), &v1::BoardEvent::has_extension)) {
    *view.record.mutable_extended_close_time() = TimestampOf(position.close_time);
  }
  return view;
}

template <typename Response>
absl::StatusOr<Response> Boards::RespondWithRecord(const std::string& name) {
  ASSIGN_OR_RETURN(View view, GetView(name));

  Response response;
  *response.mutable_record() = std::move(view.record);
  return response;
}

absl::StatusOr<v1::GetBoardResponse> Boards::GetBoard(const Call& /*call*/,
                                                      const v1::GetBoardRequest& request) {
  return RespondWithRecord<v1::GetBoardResponse>(request.name());
}

absl::StatusOr<v1::ListBoardsResponse> Boards::ListBoards(const Call& /*call*/,
                                                          const v1::ListBoardsRequest& request) {
  ASSIGN_OR_RETURN(const int count, PageSize(request.page_size()));
  ASSIGN_OR_RETURN(const std::string first, FromPageToken(kBoardList, request.page_token()));

  // One board more, which is the first of the next page.
  ASSIGN_OR_RETURN(std::vector<v1::Board> boards, store_.boards.List(first, count + 1));
  v1::ListBoardsResponse response;
  if (std::ssize(boards) > count) {
    response.set_next_page_token(ToPageToken(kBoardList, boards.back().name()));
    boards.pop_back();
  }

  response.mutable_boards()->Assign(boards.begin(), boards.end());
  return response;
}

absl::StatusOr<v1::ExportBoardResponse> Boards::ExportBoard(const Call& /*call*/,
                                                            const v1::ExportBoardRequest& request) {
  const std::string& name = request.name();
  const std::scoped_lock lock(reading_mutex_);

  // Whatever was stored before this time is in the export. The runs are read before the events, so
  // that an audit finds the event that caused each.
  const absl::Time now = absl::Now();
  ASSIGN_OR_RETURN(const std::vector<v1::Evaluation> runs, FinishedRuns(store_.boards, name));
  ASSIGN_OR_RETURN(v1::BoardRecord record, store_.boards.Get(name));
  *record.mutable_time() = TimestampOf(now);

  const Position position = Position::Of(record, now);
  RETURN_IF_ERROR(ExportAttempts(store_.boards, position, record));

  std::vector<v1::Verdict> verdicts;
  for (const v1::Evaluation& run : runs) {
    verdicts.push_back(run.verdict());
    record.add_receipts(run.receipt());
  }
  Rank(verdicts, record);

  v1::ExportBoardResponse response;
  ASSIGN_OR_RETURN(*response.mutable_envelope(), SignExport(key_, record));
  return response;
}

// Creating

absl::StatusOr<v1::CreateBoardResponse> Boards::CreateBoard(const Call& call,
                                                            const v1::CreateBoardRequest& request) {
  v1::Board board = WithDefaults(request.board());
  RETURN_IF_ERROR(CheckBoard(board));
  if (board.has_close_time() && TimeOf(board.close_time()) <= absl::Now()) {
    return Invalid("the closing time has passed");
  }

  ASSIGN_OR_RETURN(const Cards cards, CardsFor(store_, board));
  RETURN_IF_ERROR(PinModelAndSoftware(cards, board));
  RETURN_IF_ERROR(PinProblems(board, *board.mutable_problems()));

  RETURN_IF_ERROR(store_.boards.Create(board));
  LogEvent("board created", {{"board", board.name()}, {"actor", call.caller.name}});
  return RespondWithRecord<v1::CreateBoardResponse>(board.name());
}

absl::Status Boards::PinProblems(const v1::Board& board,
                                 google::protobuf::RepeatedPtrField<v1::BoardProblem>& problems) {
  ASSIGN_OR_RETURN(const Cards cards, CardsFor(store_, board));

  for (v1::BoardProblem& wanted : problems) {
    ASSIGN_OR_RETURN(const Problems::Pointer problem, problems_.Find(wanted.name()));
    if (!wanted.digest().empty() && wanted.digest() != problem->digest) {
      return Unmet("problem ", problem->name, " has the digest ", problem->digest, " here");
    }
    ASSIGN_OR_RETURN(const double resolution, ResolutionOf(*problem, cards, board.margin()));

    RETURN_IF_ERROR(problems_.Pin(*problem));
    wanted.set_digest(problem->digest);
    wanted.set_resolution(resolution);
  }
  return absl::OkStatus();
}

// Adding events

absl::Status Boards::AddEvent(const std::string& name, const std::string& actor,
                              const EventMaker& make_event) {
  while (true) {
    ASSIGN_OR_RETURN(const v1::BoardRecord record, store_.boards.Get(name));

    v1::BoardEvent event;
    *event.mutable_time() = TimestampOf(absl::Now());
    event.set_actor(actor);

    const Position position = Position::Of(record, TimeOf(event.time()));
    RETURN_IF_ERROR(make_event(record.board(), position, event));
    if (event.kind_case() == v1::BoardEvent::KIND_NOT_SET) return absl::OkStatus();

    ASSIGN_OR_RETURN(const bool appended, store_.boards.Append(record, event));
    if (!appended) continue;
    LogEvent(KindOfEvent(event), {{"board", name}, {"actor", actor}});

    // The event is kept now, so Advance makes up for a failure.
    const absl::Status started = event.has_nomination()
                                     ? StartConfirmation(store_, record.board(), position, event)
                                     : UpdateRuns(store_, name, retry_pause_);
    started.IgnoreError();
    return absl::OkStatus();
  }
}

absl::StatusOr<v1::SubmitEntryResponse> Boards::SubmitEntry(const Call& call,
                                                            const v1::SubmitEntryRequest& request) {
  const auto nominate = [&](const v1::Board& board, const Position& position,
                            v1::BoardEvent& event) {
    return MakeNomination(store_, request.evaluation_id(), board, position, event);
  };

  RETURN_IF_ERROR(AddEvent(request.board(), call.caller.name, nominate));
  if (request.omit_record()) return v1::SubmitEntryResponse();
  return RespondWithRecord<v1::SubmitEntryResponse>(request.board());
}

absl::StatusOr<v1::CloseBoardResponse> Boards::CloseBoard(const Call& call,
                                                          const v1::CloseBoardRequest& request) {
  const auto close = [&](const v1::Board& board, const Position& position, v1::BoardEvent& event) {
    return MakeClosing(store_, board, position, event);
  };

  RETURN_IF_ERROR(AddEvent(request.name(), call.caller.name, close));
  return RespondWithRecord<v1::CloseBoardResponse>(request.name());
}

template <typename Response, typename Request>
absl::StatusOr<Response> Boards::AddRuling(const std::string& name, const Call& call,
                                           const Request& request,
                                           absl::Status (*make)(const Request&, const Position&,
                                                                v1::BoardEvent&)) {
  RETURN_IF_ERROR(CheckPublicText("the reason", request.reason()));

  const auto make_event = [&](const v1::Board&, const Position& position, v1::BoardEvent& event) {
    return make(request, position, event);
  };

  RETURN_IF_ERROR(AddEvent(name, call.caller.name, make_event));
  return RespondWithRecord<Response>(name);
}

absl::StatusOr<v1::DisqualifyEntryResponse> Boards::DisqualifyEntry(
    const Call& call, const v1::DisqualifyEntryRequest& request) {
  return AddRuling<v1::DisqualifyEntryResponse>(request.board(), call, request,
                                                MakeDisqualification);
}

absl::StatusOr<v1::ReinstateEntryResponse> Boards::ReinstateEntry(
    const Call& call, const v1::ReinstateEntryRequest& request) {
  return AddRuling<v1::ReinstateEntryResponse>(request.board(), call, request, MakeReinstatement);
}

absl::StatusOr<v1::ExtendBoardResponse> Boards::ExtendBoard(const Call& call,
                                                            const v1::ExtendBoardRequest& request) {
  return AddRuling<v1::ExtendBoardResponse>(request.name(), call, request, MakeExtension);
}

absl::StatusOr<v1::GrantAttemptsResponse> Boards::GrantAttempts(
    const Call& call, const v1::GrantAttemptsRequest& request) {
  RETURN_IF_ERROR(CheckIsSubmitter(store_, request.entrant()));
  return AddRuling<v1::GrantAttemptsResponse>(request.board(), call, request, MakeGrant);
}

absl::StatusOr<v1::RejudgeBoardResponse> Boards::RejudgeBoard(
    const Call& call, const v1::RejudgeBoardRequest& request) {
  RETURN_IF_ERROR(CheckPublicText("the reason", request.reason()));

  const auto rejudge = [&](const v1::Board& board, const Position& position,
                           v1::BoardEvent& event) {
    event.set_reason(request.reason());
    return MakeRejudging(board, position, event);
  };

  RETURN_IF_ERROR(AddEvent(request.name(), call.caller.name, rejudge));
  return RespondWithRecord<v1::RejudgeBoardResponse>(request.name());
}

absl::Status Boards::MakeRejudging(const v1::Board& board, const Position& position,
                                   v1::BoardEvent& event) {
  // Without digests, so that each problem is pinned as the server has it now.
  v1::BoardEvent::Rejudging& rejudging = *event.mutable_rejudging();
  rejudging.set_protocol_version(kProtocolVersion);
  for (const v1::BoardProblem& problem : board.problems()) {
    rejudging.add_problems()->set_name(problem.name());
  }
  RETURN_IF_ERROR(PinProblems(board, *rejudging.mutable_problems()));

  // A final that still waits for late attempts goes on waiting.
  if (position.final_started()) return ChooseFinalCards(store_, board, event);
  return absl::OkStatus();
}

absl::Status Boards::CloseIfDue(const std::string& name) {
  const auto close = [&](const v1::Board& board, const Position& position, v1::BoardEvent& event) {
    if (!position.closed || position.final_started()) return absl::OkStatus();

    ASSIGN_OR_RETURN(const bool waits, AwaitsLateAttempts(store_, position, TimeOf(event.time())));
    if (waits) return absl::OkStatus();

    const absl::Status status = MakeClosing(store_, board, position, event);
    return WithContext(status, "the final of board " + name + " cannot start");
  };

  return AddEvent(name, /*actor=*/"", close);
}

absl::Status Boards::Advance() {
  ASSIGN_OR_RETURN(const std::vector<std::string> names, store_.boards.Unsettled());

  absl::Status status;
  for (const std::string& name : names) {
    status.Update(CloseIfDue(name));
    status.Update(UpdateRuns(store_, name, retry_pause_));
  }
  return status;
}

}  // namespace kernseal
