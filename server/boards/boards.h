// What BoardService does, apart from gRPC. docs/boards.md gives the rules.
#pragma once

#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "server/attest/keys.h"
#include "server/boards/position.h"
#include "server/call.h"
#include "server/problems.h"
#include "server/store/store.h"

namespace kernseal {

// Creates boards, adds to their histories, and reads them. board.proto describes each call. A
// failure is the status that the caller gets. The listener has checked the caller's role already.
//
// A board is its settings and a list of events that only grows. Standings are never stored: each
// reading ranks the board again.
//
// Thread-safe, and any number of servers may share the boards of one store.
class Boards {
 public:
  // What anyone may see of a board, at one moment.
  struct View {
    // Ranked, and without attempts and receipts.
    v1::BoardRecord record;
    // Every run that has a verdict, without its feedback.
    std::vector<v1::Verdict> runs;
  };

  // All references must outlive it. A run that gave no judgement is made again after `retry_pause`,
  // and once more after four times that.
  Boards(Store& store, Problems& problems, const SigningKey& key, absl::Duration retry_pause)
      : store_(store), problems_(problems), key_(key), retry_pause_(retry_pause) {}

  // Pins the problems' digests, and the model and software of GPUs that are in service now.
  absl::StatusOr<v1::CreateBoardResponse> CreateBoard(const Call& call,
                                                      const v1::CreateBoardRequest& request);

  absl::StatusOr<v1::ListBoardsResponse> ListBoards(const Call& call,
                                                    const v1::ListBoardsRequest& request);

  absl::StatusOr<v1::GetBoardResponse> GetBoard(const Call& call,
                                                const v1::GetBoardRequest& request);

  // To nominate the present entry again changes nothing, so the call can be repeated.
  absl::StatusOr<v1::SubmitEntryResponse> SubmitEntry(const Call& call,
                                                      const v1::SubmitEntryRequest& request);

  // Fails, and changes nothing, unless the final's cards are in service. Does nothing to a board
  // whose final has started.
  absl::StatusOr<v1::CloseBoardResponse> CloseBoard(const Call& call,
                                                    const v1::CloseBoardRequest& request);

  absl::StatusOr<v1::DisqualifyEntryResponse> DisqualifyEntry(
      const Call& call, const v1::DisqualifyEntryRequest& request);

  // On a closed board, the entry then gets its run in the final.
  absl::StatusOr<v1::ReinstateEntryResponse> ReinstateEntry(
      const Call& call, const v1::ReinstateEntryRequest& request);

  // To ask for the present closing time changes nothing, so the call can be repeated.
  absl::StatusOr<v1::ExtendBoardResponse> ExtendBoard(const Call& call,
                                                      const v1::ExtendBoardRequest& request);

  absl::StatusOr<v1::GrantAttemptsResponse> GrantAttempts(const Call& call,
                                                          const v1::GrantAttemptsRequest& request);

  // On a closed board, this starts a new final.
  absl::StatusOr<v1::RejudgeBoardResponse> RejudgeBoard(const Call& call,
                                                        const v1::RejudgeBoardRequest& request);

  absl::StatusOr<v1::ExportBoardResponse> ExportBoard(const Call& call,
                                                      const v1::ExportBoardRequest& request);

  // NOT_FOUND if there is no such board.
  absl::StatusOr<View> GetView(const std::string& name);

  // Closes the boards whose time has come, and starts the runs that are missing. Call it at least
  // once a second. One board's failure does not hold up the others, and the first is returned.
  absl::Status Advance();

 private:
  // Gets an event that has its time and its actor. Fills in the rest, or leaves it without a kind
  // if there is nothing to add.
  using EventMaker =
      std::function<absl::Status(const v1::Board&, const Position&, v1::BoardEvent&)>;

  // Adds the event that `make_event` makes of the board as it is at that moment, and starts the
  // runs that follow from it. If another event comes first, `make_event` is called again.
  absl::Status AddEvent(const std::string& name, const std::string& actor,
                        const EventMaker& make_event);

  template <typename Response>
  absl::StatusOr<Response> RespondWithRecord(const std::string& name);

  // For an admin's request that has a public reason.
  template <typename Response, typename Request>
  absl::StatusOr<Response> AddRuling(const std::string& name, const Call& call,
                                     const Request& request,
                                     absl::Status (*make)(const Request&, const Position&,
                                                          v1::BoardEvent&));

  // Checks that each problem can be ranked on the board, pins its pack and sets its digest.
  absl::Status PinProblems(const v1::Board& board,
                           google::protobuf::RepeatedPtrField<v1::BoardProblem>& problems);

  // An EventMaker.
  absl::Status MakeRejudging(const v1::Board& board, const Position& position,
                             v1::BoardEvent& event);

  // Gives a board that is past its closing time its closing event, and so its final, once no
  // attempt is awaited.
  absl::Status CloseIfDue(const std::string& name);

  Store& store_;
  Problems& problems_;
  const SigningKey& key_;
  const absl::Duration retry_pause_;

  // A whole board is much to read, so its readers get only one of the store's connections.
  std::mutex reading_mutex_;
};

}  // namespace kernseal
