#include "server/boards/runs.h"

#include <cstdint>
#include <map>
#include <utility>

#include "absl/time/clock.h"
#include "proto/values.h"
#include "server/boards/ranking.h"

namespace kernseal {
namespace {

// By the runs' keys.
using StoredRuns = std::map<std::string, BoardStore::Run>;

absl::Status StartRun(Store& store, const v1::Board& board, const Position& position,
                      const v1::BoardRun& run) {
  ASSIGN_OR_RETURN(const v1::Submission attempt, store.evaluations.GetSubmission(run.attempt_id()));

  Order order;
  order.request_id = KeyOf(run);
  order.model = board.gpu_model();
  order.software = board.software();
  order.thorough = run.final();
  if (run.final()) order.cards = position.final_cards;

  // The entrant chooses what is built, and nothing of how it is judged.
  order.submission.set_problem(attempt.problem());
  *order.submission.mutable_files() = attempt.files();
  *order.submission.mutable_options() = attempt.options();
  *order.submission.mutable_sweeps() = attempt.sweeps();
  *order.submission.mutable_choices() = attempt.choices();
  order.submission.set_cards(static_cast<int32_t>(order.cards.size()));

  order.known.set_problem(attempt.problem());
  order.known.set_problem_digest(position.digests.at(attempt.problem()));
  order.known.set_submitter(SubmitterOfBoard(board.name()));
  *order.known.mutable_run() = run;

  return store.evaluations.Submit(order, absl::Now()).status();
}

// Acts once on what was read of one board. The store and the record must outlive it.
class RunUpdater {
 public:
  RunUpdater(Store& store, const v1::BoardRecord& record, StoredRuns runs,
             absl::Duration retry_pause)
      : store_(store),
        record_(record),
        position_(Position::Of(record, absl::Now())),
        retry_pause_(retry_pause),
        unmatched_(std::move(runs)) {}

  absl::Status Update() {
    bool all_decided = true;
    for (const v1::BoardRun& run : position_.WantedRuns()) {
      ASSIGN_OR_RETURN(const bool decided, StartIfMissing(run));
      if (!decided) all_decided = false;
    }

    RETURN_IF_ERROR(CancelMootRuns());

    // No event tells of the closing time, so a board that waits for it must still be looked at.
    const bool awaits_closing = record_.board().has_close_time() && !position_.final_started();
    if (!all_decided || awaits_closing) return absl::OkStatus();
    return store_.boards.Settle(record_);
  }

 private:
  // Follows a wanted run through its retries, and starts the first that is missing, if it is due.
  // Returns whether one of them has decided.
  absl::StatusOr<bool> StartIfMissing(v1::BoardRun run) {
    std::string previous_id;
    while (true) {
      const auto found = unmatched_.extract(KeyOf(run));
      if (found.empty()) {
        const bool due = previous_id.empty() || IsRetryDue(previous_id, run.retries());
        if (due) RETURN_IF_ERROR(StartRun(store_, record_.board(), position_, run));
        return false;
      }

      // In the store, an evaluation is queued until it has ended.
      const BoardStore::Run& stored = found.mapped();
      if (stored.state == v1::STATE_QUEUED) return false;
      if (Decides(run, stored.outcome)) return true;

      previous_id = stored.id;
      run.set_retries(run.retries() + 1);
    }
  }

  bool IsRetryDue(const std::string& previous_id, int retries) {
    const absl::StatusOr<v1::Evaluation> previous = store_.evaluations.Get(previous_id);
    if (!previous.ok()) return false;

    const absl::Time ended = TimeOf(previous->verdict().sign_time());
    const absl::Duration pause = retry_pause_ * retries * retries;
    return absl::Now() >= ended + pause;
  }

  absl::Status CancelMootRuns() {
    for (const auto& [key, run] : unmatched_) {
      if (run.state == v1::STATE_QUEUED && position_.IsMoot(key)) {
        RETURN_IF_ERROR(store_.evaluations.Cancel(run.id, absl::Now()));
      }
    }
    return absl::OkStatus();
  }

  Store& store_;
  const v1::BoardRecord& record_;
  const Position position_;
  const absl::Duration retry_pause_;

  // The runs in the store that StartIfMissing has not found to be wanted.
  StoredRuns unmatched_;
};

}  // namespace

absl::Status StartConfirmation(Store& store, const v1::Board& board, const Position& position,
                               const v1::BoardEvent& nomination) {
  v1::BoardRun run;
  run.set_board(board.name());
  run.set_entrant(nomination.actor());
  run.set_attempt_id(nomination.nomination().attempt_id());
  run.set_round(position.round);
  return StartRun(store, board, position, run);
}

absl::Status UpdateRuns(Store& store, const std::string& name, absl::Duration retry_pause) {
  // In this order, so that every run that is read belongs to an event that is read.
  ASSIGN_OR_RETURN(StoredRuns runs, store.boards.Runs(name));
  ASSIGN_OR_RETURN(const v1::BoardRecord record, store.boards.Get(name));

  RunUpdater updater(store, record, std::move(runs), retry_pause);
  return updater.Update();
}

}  // namespace kernseal
