#include "server/boards/ranking.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "base/limits.h"
#include "proto/board_terms.h"
#include "proto/values.h"
#include "server/cards.h"

namespace kernseal {
namespace {

// Keeps the ratio of two sides' times finite and positive.
constexpr double kLeastWitnessUs = 1e-3;

// Each card's own result. A verdict of one card lists none, and is that result itself.
std::vector<const v1::Verdict*> CardsOf(const v1::Verdict& verdict) {
  std::vector<const v1::Verdict*> cards;
  for (const v1::Verdict& card : verdict.cards()) cards.push_back(&card);

  if (cards.empty()) cards.push_back(&verdict);
  return cards;
}

double TotalWitnessUs(const v1::SideTiming& side) {
  const double total = std::accumulate(side.witness_us().begin(), side.witness_us().end(), 0.0);
  return std::max(total, kLeastWitnessUs);
}

// The logarithm of the speedup that the witness clock alone saw. No kernel can reach that clock.
double LogWitnessSpeedup(const v1::Verdict& verdict) {
  double log_sum = 0;
  int timed_cases = 0;
  for (const v1::Verdict* card : CardsOf(verdict)) {
    for (const v1::CaseResult& result : card->cases()) {
      if (!result.has_timing()) continue;

      const double baseline_us = TotalWitnessUs(result.timing().baseline());
      const double submission_us = TotalWitnessUs(result.timing().submission());
      log_sum += std::log(baseline_us / submission_us);
      ++timed_cases;
    }
  }

  return log_sum / std::max(timed_cases, 1);
}

// Sorts by the low end of the score, so that noise can only cost an entry places. Those with no
// score come last, and get no rank.
void SortAndAssignRanks(std::vector<v1::Standing>& standings) {
  const auto low_end = [](const v1::Standing& standing) { return standing.score().low(); };
  std::ranges::stable_sort(standings, std::greater(), low_end);

  // An entry is too close to call if the interval of any behind it meets its own, or the witness
  // puts any of those level with it.
  double highest_behind = -HUGE_VAL;
  double best_witnessed_behind = -HUGE_VAL;
  for (size_t rank = standings.size(); rank > 0; --rank) {
    v1::Standing& standing = standings[rank - 1];
    if (!standing.has_score()) continue;

    standing.set_rank(static_cast<int32_t>(rank));
    standing.set_too_close_to_call(standing.score().low() <= highest_behind ||
                                   standing.witness_score() <= best_witnessed_behind);

    highest_behind = std::max(highest_behind, standing.score().high());
    best_witnessed_behind = std::max(best_witnessed_behind, standing.witness_score());
  }
}

// Ranks one record, once. The verdicts and the record must outlive it.
class Ranker {
 public:
  Ranker(const std::vector<v1::Verdict>& runs, v1::BoardRecord& record)
      : record_(record), position_(Position::Of(record, TimeOf(record.time()))) {
    for (const v1::Verdict& verdict : runs) verdicts_[KeyOf(verdict.run())] = &verdict;
    for (const v1::BoardRun& run : position_.WantedRuns()) wanted_runs_[run.attempt_id()] = run;
  }

  void Run() {
    std::map<std::string, int> attempt_counts;
    for (const v1::Attempt& attempt : record_.attempts()) {
      if (!attempt.unspent()) ++attempt_counts[attempt.entrant()];
    }

    std::vector<v1::Standing> standings;
    for (const auto& [entrant, entry] : position_.entries) {
      v1::Standing& standing = standings.emplace_back();
      standing.set_entrant(entrant);
      standing.set_attempts(attempt_counts[entrant]);
      Score(entry, standing);
    }

    SortAndAssignRanks(standings);
    record_.mutable_standings()->Assign(standings.begin(), standings.end());
    record_.set_state(StateOfBoard());
  }

 private:
  // Gives the standing either a score, or a note of why it does not rank. If several problems give
  // a reason, the note has the last.
  void Score(const Position::Entry& entry, v1::Standing& standing) {
    const auto disqualified = position_.disqualified.find(standing.entrant());
    if (disqualified != position_.disqualified.end()) {
      standing.set_note("disqualified: " + disqualified->second);
      return;
    }

    std::vector<v1::Interval> speedups;
    double log_witness_sum = 0;
    for (const auto& [problem, digest] : position_.digests) {
      const v1::Verdict* verdict = RankingVerdict(entry, problem, standing);
      if (verdict == nullptr) continue;

      speedups.push_back(verdict->speedup());
      log_witness_sum += LogWitnessSpeedup(*verdict);
    }
    if (!standing.note().empty() || speedups.empty()) return;

    *standing.mutable_score() = GeometricMean(speedups);
    standing.set_witness_score(std::exp(log_witness_sum / static_cast<double>(speedups.size())));
  }

  // The verdict that the entry ranks by on one problem. If there is none, it gives null and notes
  // why in the standing. The standing lists the deciding run either way, if there is one.
  const v1::Verdict* RankingVerdict(const Position::Entry& entry, const std::string& problem,
                                    v1::Standing& standing) {
    if (!entry.contains(problem)) {
      standing.set_note("no entry for " + problem);
      return nullptr;
    }

    const std::string& attempt_id = entry.at(problem);
    const v1::Verdict* verdict = DecidingVerdict(wanted_runs_.at(attempt_id));
    if (verdict == nullptr) {
      awaits_run_ = true;
      const char* purpose = position_.final_started() ? "final" : "confirmation";
      standing.set_note(absl::StrCat("awaiting its ", purpose));
      return nullptr;
    }

    standing.add_evaluation_ids(verdict->evaluation_id());
    if (verdict->outcome() != v1::SCORED) {
      standing.set_note(absl::StrCat(v1::Outcome_Name(verdict->outcome()), " on ", problem));
      return nullptr;
    }

    const bool has_positive_speedup = verdict->speedup().low() > 0;
    if (!IsAsPinned(*verdict, problem) || !has_positive_speedup) {
      standing.set_note("not run as the board pins it, on " + problem);
      return nullptr;
    }
    return verdict;
  }

  // Of a run and its retries, the first that gave a judgement, or the last that there will be. Null
  // while one is awaited.
  const v1::Verdict* DecidingVerdict(v1::BoardRun run) const {
    while (true) {
      const auto found = verdicts_.find(KeyOf(run));
      if (found == verdicts_.end()) return nullptr;

      const v1::Verdict* verdict = found->second;
      if (Decides(run, verdict->outcome())) return verdict;
      run.set_retries(run.retries() + 1);
    }
  }

  // Whether the run had the board's model, software, pack and protocol, and in a final its cards.
  bool IsAsPinned(const v1::Verdict& verdict, const std::string& problem) const {
    const v1::Board& board = record_.board();

    std::vector<std::string> uuids;
    for (const v1::Verdict* card : CardsOf(verdict)) {
      const v1::Device& device = card->device();
      if (device.name() != board.gpu_model()) return false;
      if (device.software() != board.software()) return false;
      uuids.push_back(device.uuid());
    }

    const int protocol = position_.protocol_version;
    if (protocol != 0 && verdict.protocol_version() != protocol) return false;
    if (verdict.problem() != problem) return false;
    if (verdict.problem_digest() != position_.digests.at(problem)) return false;
    return !position_.final_started() || std::ranges::is_permutation(uuids, position_.final_cards);
  }

  // Valid once every entry has been scored.
  v1::BoardState StateOfBoard() const {
    if (!position_.closed) {
      return position_.opened ? v1::BOARD_STATE_OPEN : v1::BOARD_STATE_UPCOMING;
    }

    const bool final_ended = position_.final_started() && !awaits_run_;
    return final_ended ? v1::BOARD_STATE_CLOSED : v1::BOARD_STATE_JUDGING;
  }

  v1::BoardRecord& record_;
  const Position position_;
  // By the runs' keys.
  std::map<std::string, const v1::Verdict*> verdicts_;
  // By attempt.
  std::map<std::string, v1::BoardRun> wanted_runs_;
  // Whether any entry that has been scored lacks a deciding run.
  bool awaits_run_ = false;
};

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

  // A closing starts a final, and so does the rejudging of a closed board.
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

// "ROUND PURPOSE ATTEMPT RETRIES", whose start IsMoot reads back.
std::string KeyOf(const v1::BoardRun& run) {
  const char* purpose = run.final() ? "final" : "confirmation";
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

void Rank(const std::vector<v1::Verdict>& runs, v1::BoardRecord& record) {
  Ranker(runs, record).Run();
}

}  // namespace kernseal
