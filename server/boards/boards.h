// What BoardService does, apart from gRPC.
#pragma once

#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "server/attest/keys.h"
#include "server/boards/ranking.h"
#include "server/call.h"
#include "server/problems.h"
#include "server/store/store.h"

namespace kernseal {

// Thread-safe, and any number of servers may share the boards of one store.
class Boards {
 public:
  struct View {
    // Ranked, and without attempts and receipts.
    v1::BoardRecord record;
    // Every run that has ended, without its feedback.
    std::vector<v1::Verdict> runs;
  };

  // All references must outlive it. A run that gave no judgement is made again after the pause, and
  // then after four.
  Boards(Store& store, Problems& problems, const SigningKey& key, absl::Duration retry_pause)
      : store_(store), problems_(problems), key_(key), retry_pause_(retry_pause) {}

  absl::StatusOr<v1::CreateBoardResponse> CreateBoard(const Call& call,
                                                      const v1::CreateBoardRequest& request);
  absl::StatusOr<v1::ListBoardsResponse> ListBoards(const Call& call,
                                                    const v1::ListBoardsRequest& request);
  absl::StatusOr<v1::GetBoardResponse> GetBoard(const Call& call,
                                                const v1::GetBoardRequest& request);
  absl::StatusOr<v1::SubmitEntryResponse> SubmitEntry(const Call& call,
                                                      const v1::SubmitEntryRequest& request);
  absl::StatusOr<v1::CloseBoardResponse> CloseBoard(const Call& call,
                                                    const v1::CloseBoardRequest& request);
  absl::StatusOr<v1::DisqualifyEntryResponse> DisqualifyEntry(
      const Call& call, const v1::DisqualifyEntryRequest& request);
  absl::StatusOr<v1::RejudgeBoardResponse> RejudgeBoard(const Call& call,
                                                        const v1::RejudgeBoardRequest& request);
  absl::StatusOr<v1::ExportBoardResponse> ExportBoard(const Call& call,
                                                      const v1::ExportBoardRequest& request);

  absl::StatusOr<View> Look(const std::string& name);

  // Call it about once a second. Closes the boards whose time has come, and starts the runs that
  // are missing.
  absl::Status Advance();

 private:
  // Fills in the event, or leaves it without a kind if there is nothing to add.
  using Decision = std::function<absl::Status(const v1::Board&, const Position&, v1::BoardEvent&)>;

  // Adds the event that `decide` makes of the board as it is at that moment.
  absl::Status Record(const std::string& name, const std::string& actor, const Decision& decide);
  template <typename Response>
  absl::StatusOr<Response> Answer(const std::string& name);
  absl::Status Close(const v1::Board& board, const Position& position, v1::BoardEvent& event);
  absl::Status ChooseFinalCards(const v1::Board& board, v1::BoardEvent& event);
  absl::Status PinProblems(const v1::Board& board,
                           google::protobuf::RepeatedPtrField<v1::BoardProblem>& problems);
  bool IsRetryDue(const std::string& failed, int retries);
  absl::Status StartRuns(const std::string& name);
  absl::Status StartRun(const v1::Board& board, const Position& position, const v1::BoardRun& run);

  Store& store_;
  Problems& problems_;
  const SigningKey& key_;
  const absl::Duration retry_pause_;
  // A whole board is much to read, so its readers get only one of the store's connections.
  std::mutex reading_mutex_;
};

}  // namespace kernseal
