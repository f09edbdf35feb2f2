#include "server/boards/ranking.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <string>

#include "absl/strings/str_cat.h"
#include "proto/values.h"
#include "server/boards/head_to_head.h"
#include "server/boards/position.h"
#include "server/boards/readings.h"

namespace kernseal {
namespace {

constexpr char kNotAsPinned[] = "not run as the board pins it, on ";

// Gives each entry the rank that it has in the list. It is too close to call if the interval of any
// behind it meets its own, or if the witness puts any of those level with it.
void RankInOrder(std::vector<Contender>& ranked) {
  double highest_behind = -HUGE_VAL;
  double best_witnessed_behind = -HUGE_VAL;

  for (size_t rank = ranked.size(); rank > 0; --rank) {
    v1::Standing& standing = ranked[rank - 1].standing;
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
    std::vector<Contender> ranked;
    std::vector<Contender> unranked;
    for (const Contender& contender : ScoreEntries()) {
      (contender.standing.has_score() ? ranked : unranked).push_back(contender);
    }

    // By the low end of the score, so that noise can only cost an entry places.
    const auto low_end = [](const Contender& each) { return each.standing.score().low(); };
    std::ranges::stable_sort(ranked, std::greater(), low_end);

    record_.clear_matches();
    if (record_.board().head_to_head() && position_.final_started()) {
      RankHeadToHead(ranked);
    } else {
      RankInOrder(ranked);
    }

    record_.clear_standings();
    for (const Contender& contender : ranked) *record_.add_standings() = contender.standing;
    for (const Contender& contender : unranked) *record_.add_standings() = contender.standing;
    record_.set_state(StateOfBoard());
  }

 private:
  // In order of name.
  std::vector<Contender> ScoreEntries() {
    std::map<std::string, int> attempt_counts;
    for (const v1::Attempt& attempt : record_.attempts()) {
      if (!attempt.unspent()) ++attempt_counts[attempt.entrant()];
    }

    std::vector<Contender> contenders;
    for (const auto& [entrant, entry] : position_.entries) {
      Contender& contender = contenders.emplace_back();
      contender.standing.set_entrant(entrant);
      contender.standing.set_attempts(attempt_counts[entrant]);
      Score(entry, contender);
    }
    return contenders;
  }

  // Gives the standing either a score, or a note of why it does not rank. If several problems give
  // a reason, the note has the last.
  void Score(const Position::Entry& entry, Contender& contender) {
    v1::Standing& standing = contender.standing;
    const auto disqualified = position_.disqualified.find(standing.entrant());
    if (disqualified != position_.disqualified.end()) {
      standing.set_note("disqualified: " + disqualified->second);
      return;
    }

    std::vector<const v1::Verdict*> runs;
    for (const auto& [problem, digest] : position_.digests) {
      const v1::Verdict* verdict = RankingVerdict(entry, problem, standing);
      if (verdict != nullptr) runs.push_back(verdict);
    }
    if (!standing.note().empty() || runs.empty()) return;

    contender.readings = ReadingsOf(runs);
    *standing.mutable_score() = contender.readings.speedup;
    standing.set_witness_score(contender.readings.witnessed.value());
  }

  void RankHeadToHead(std::vector<Contender>& ranked) {
    // Who is close is known only once every entry has had its own runs.
    std::vector<v1::Match> matches;
    if (!awaits_run_) matches = PairCloseEntries(ranked);
    for (v1::Match& match : matches) ReadMatch(match);

    SharePlaces(matches, ranked);
    record_.mutable_matches()->Assign(matches.begin(), matches.end());
  }

  // Fills in a match that has only its entrants.
  void ReadMatch(v1::Match& match) {
    std::vector<const v1::Verdict*> runs;
    while (AddLatestRuns(match, runs)) {
      v1::Match decided = match;
      DecideMatch(runs, decided);

      if (!NeedsRematch(decided)) {
        match = decided;
        return;
      }
      match.set_rematches(match.rematches() + 1);
    }
  }

  bool NeedsRematch(const v1::Match& decided) const {
    const v1::Board& board = record_.board();
    if (decided.rematches() >= board.max_rematches()) return false;
    if (decided.winner().empty() && !board.rematch_draws()) return false;

    return IsNarrow(decided);
  }

  // Adds those of the match, or of its latest rematch. If they cannot decide it, this marks the
  // match as awaited or notes the cause, and returns false.
  bool AddLatestRuns(v1::Match& match, std::vector<const v1::Verdict*>& runs) {
    for (const auto& [problem, run] : position_.RunsOf(match)) {
      const v1::Verdict* verdict = DecidingVerdict(run);
      if (verdict == nullptr) {
        awaits_run_ = true;
        match.set_awaited(true);
        continue;
      }

      runs.push_back(verdict);
      match.add_evaluation_ids(verdict->evaluation_id());
      if (IsJudgement(verdict->outcome()) && !IsAsPinned(*verdict, problem)) {
        match.set_note(kNotAsPinned + problem);
      }
    }

    return !match.awaited() && match.note().empty();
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
      standing.set_note(kNotAsPinned + problem);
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
    if (!position_.final_started()) return true;

    // A refusal on one card ends the run, so the others may have had no part in it.
    const auto is_of_final = [this](const std::string& uuid) {
      return std::ranges::count(position_.final_cards, uuid) > 0;
    };
    if (Rejects(verdict.outcome())) return std::ranges::all_of(uuids, is_of_final);
    return std::ranges::is_permutation(uuids, position_.final_cards);
  }

  // Valid once every entry and match has been read.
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
  // Whether any entry or match that has been read lacks a deciding run.
  bool awaits_run_ = false;
};

}  // namespace

void Rank(const std::vector<v1::Verdict>& runs, v1::BoardRecord& record) {
  Ranker(runs, record).Run();
}

}  // namespace kernseal
