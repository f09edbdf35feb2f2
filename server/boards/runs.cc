#include "server/boards/runs.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <utility>

#include "absl/time/clock.h"
#include "evaluator/problem/sweeps.h"
#include "proto/board_terms.h"
#include "proto/values.h"
#include "server/attest/receipt.h"
#include "server/boards/ranking.h"

namespace kernseal {
namespace {

// By the runs' keys.
using StoredRuns = std::map<std::string, BoardStore::Run>;

// An attempt is never a comparison, so any choice that it has for an old side means nothing.
void AddChoices(const v1::Submission& attempt, bool as_old, v1::Submission& submission) {
  for (v1::Choice choice : attempt.choices()) {
    if (choice.old()) continue;

    choice.set_old(as_old);
    *submission.add_choices() = choice;
  }
}

// Makes the order a comparison, whose old side is built as it was in its own runs.
void AddRival(const v1::Submission& rival, Order& order) {
  v1::Submission& submission = order.submission;
  submission.set_match(true);
  *submission.mutable_old_files() = rival.files();
  *submission.mutable_old_settings() = SettingsOfSide(rival, /*is_old=*/false);
  AddChoices(rival, /*as_old=*/true, submission);

  order.needs.features |= kHasOldSettings;
  order.known.set_compared(true);
}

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
  AddChoices(attempt, /*as_old=*/false, order.submission);
  order.submission.set_cards(static_cast<int32_t>(order.cards.size()));

  if (IsMatch(run)) {
    ASSIGN_OR_RETURN(const v1::Submission rival,
                     store.evaluations.GetSubmission(run.rival_attempt_id()));
    AddRival(rival, order);
  }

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
        unwanted_(std::move(runs)) {}

  absl::Status Update() {
    ASSIGN_OR_RETURN(bool all_decided, StartMissing(position_.WantedRuns()));
    RETURN_IF_ERROR(CancelMootRuns());

    if (all_decided && record_.board().head_to_head() && position_.final_started()) {
      ASSIGN_OR_RETURN(all_decided, StartMissingMatches());
    }

    // No event tells of the closing time, so a board that waits for it must still be looked at.
    const bool awaits_closing = record_.board().has_close_time() && !position_.final_started();
    if (!all_decided || awaits_closing) return absl::OkStatus();
    return store_.boards.Settle(record_);
  }

 private:
  // Returns whether all of them have been decided.
  absl::StatusOr<bool> StartMissing(const std::vector<v1::BoardRun>& runs) {
    bool all_decided = true;
    for (const v1::BoardRun& run : runs) {
      ASSIGN_OR_RETURN(const bool decided, StartIfMissing(run));
      if (!decided) all_decided = false;
    }
    return all_decided;
  }

  // Likewise. Only a ranking tells who is close, and that reads every verdict of the board. So it
  // waits until none of the board's runs does.
  absl::StatusOr<bool> StartMissingMatches() {
    const auto waits = [](const auto& stored) { return stored.second.state == v1::STATE_QUEUED; };
    if (std::ranges::any_of(unwanted_, waits)) return false;

    ASSIGN_OR_RETURN(const auto finished, FinishedRuns(store_.boards, position_.board));
    std::vector<v1::Verdict> verdicts;
    for (const v1::Evaluation& run : finished) verdicts.push_back(run.verdict());

    v1::BoardRecord ranked = record_;
    *ranked.mutable_time() = TimestampOf(absl::Now());
    Rank(verdicts, ranked);

    std::vector<v1::BoardRun> runs;
    for (const v1::Match& match : ranked.matches()) {
      for (const auto& [problem, run] : position_.RunsOf(match)) runs.push_back(run);
    }
    return StartMissing(runs);
  }

  // Follows a wanted run through its retries, and starts the first that is missing, if it is due.
  // Returns whether one of them has decided.
  absl::StatusOr<bool> StartIfMissing(v1::BoardRun run) {
    std::string previous_id;
    while (true) {
      const auto found = unwanted_.extract(KeyOf(run));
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
    for (const auto& [key, run] : unwanted_) {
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
  StoredRuns unwanted_;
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

// A receipt holds all of its verdict that a board needs, so it stands in for a damaged one.
absl::StatusOr<std::vector<v1::Evaluation>> FinishedRuns(BoardStore& store,
                                                         const std::string& name) {
  ASSIGN_OR_RETURN(std::vector<v1::Evaluation> runs, store.FinishedRuns(name));
  for (v1::Evaluation& run : runs) {
    if (run.verdict().has_run()) continue;

    ASSIGN_OR_RETURN(const Receipt receipt, ReadUnverifiedReceipt(run.receipt()));
    *run.mutable_verdict() = receipt.verdict;
  }
  return runs;
}

absl::Status UpdateRuns(Store& store, const std::string& name, absl::Duration retry_pause) {
  // In this order, so that every run that is read belongs to an event that is read.
  ASSIGN_OR_RETURN(StoredRuns runs, store.boards.Runs(name));
  ASSIGN_OR_RETURN(const v1::BoardRecord record, store.boards.Get(name));

  RunUpdater updater(store, record, std::move(runs), retry_pause);
  return updater.Update();
}

}  // namespace kernseal
