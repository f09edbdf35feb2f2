#include "server/boards/position.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "base/limits.h"
#include "proto/board_terms.h"
#include "proto/values.h"

namespace kernseal {
namespace {

void ApplyEvent(const v1::BoardEvent& event, Position& position) {
  if (event.has_nomination()) {
    const std::string& entrant = event.actor();
    const v1::BoardEvent::Nomination& nomination = event.nomination();
    position.entries[entrant][nomination.problem()] = nomination.attempt_id();
    position.nominated[nomination.attempt_id()] = entrant;
  }

  if (event.has_disqualification()) {
    position.disqualified[event.disqualification().entrant()] = event.reason();
  }

  if (event.has_reinstatement()) position.disqualified.erase(event.reinstatement().entrant());
  if (event.has_closing()) position.closed = true;

  if (event.has_rejudging()) {
    ++position.round;
    position.protocol_version = event.rejudging().protocol_version();
    for (const v1::BoardProblem& problem : event.rejudging().problems()) {
      position.digests[problem.name()] = problem.digest();
    }
  }

  // A closing starts a final, and so does a rejudging after that.
  if (!event.cards().empty()) {
    position.final_cards.assign(event.cards().begin(), event.cards().end());
  }
}

}  // namespace

Position Position::Of(const v1::BoardRecord& record, absl::Time now) {
  const v1::Board& board = record.board();

  Position position;
  position.board = board.name();
  position.opened = now >= TimeOf(board.open_time());
  if (const auto time = PresentCloseTime(record)) position.close_time = TimeOf(*time);
  position.closed = now >= position.close_time;
  position.protocol_version = board.protocol_version();
  for (const v1::BoardProblem& problem : board.problems()) {
    position.digests[problem.name()] = problem.digest();
  }

  for (const v1::BoardEvent& event : record.events()) ApplyEvent(event, position);
  return position;
}

std::string Position::EntryOf(const std::string& entrant, const std::string& problem) const {
  if (!entries.contains(entrant)) return "";

  const Entry& entry = entries.at(entrant);
  return entry.contains(problem) ? entry.at(problem) : "";
}

std::vector<v1::BoardRun> Position::WantedRuns() const {
  std::vector<v1::BoardRun> runs;
  for (const auto& [entrant, entry] : entries) {
    if (disqualified.contains(entrant)) continue;

    for (const auto& [problem, attempt_id] : entry) {
      v1::BoardRun& run = runs.emplace_back();
      run.set_board(board);
      run.set_entrant(entrant);
      run.set_attempt_id(attempt_id);
      run.set_final(final_started());
      run.set_round(round);
    }
  }
  return runs;
}

std::map<std::string, v1::BoardRun> Position::RunsOf(const v1::Match& match) const {
  std::map<std::string, v1::BoardRun> runs;
  for (const auto& [problem, digest] : digests) {
    v1::BoardRun& run = runs[problem];
    run.set_board(board);
    run.set_final(true);
    run.set_round(round);

    run.set_entrant(match.challenger());
    run.set_attempt_id(EntryOf(match.challenger(), problem));
    run.set_rival(match.leader());
    run.set_rival_attempt_id(EntryOf(match.leader(), problem));
    run.set_rematch(match.rematches());
  }
  return runs;
}

// "ROUND PURPOSE ATTEMPT RETRIES", whose start IsMoot reads back.
std::string KeyOf(const v1::BoardRun& run) {
  std::string purpose = run.final() ? "final" : "confirmation";
  if (IsMatch(run)) purpose = "against " + run.rival_attempt_id();
  if (run.rematch() > 0) absl::StrAppend(&purpose, " rematch ", run.rematch());

  return absl::StrCat(run.round(), " ", purpose, " ", run.attempt_id(), " ", run.retries());
}

bool Position::IsMoot(const std::string& key) const {
  return !key.starts_with(absl::StrCat(round, " "));
}

bool EndedLate(const v1::Verdict& attempt, absl::Time close_time) {
  return TimeOf(attempt.sign_time()) >= close_time - kTimeToNominate;
}

bool Decides(const v1::BoardRun& run, v1::Outcome outcome) {
  return IsJudgement(outcome) || run.retries() == limits::kBoardRunRetries;
}

bool CountedOnBoard(const v1::Verdict& verdict, const std::string& board) {
  return std::ranges::count(verdict.boards(), board) > 0;
}

}  // namespace kernseal
