#include "server/boards/ranking.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/limits.h"
#include "proto/values.h"
#include "server/cards.h"

namespace kernseal {
namespace {

std::vector<const v1::Verdict*> CardsOf(const v1::Verdict& verdict) {
  std::vector<const v1::Verdict*> cards;
  for (const v1::Verdict& card : verdict.cards()) cards.push_back(&card);
  return cards.empty() ? std::vector{&verdict} : cards;
}

// The logarithm of the speedup that the witness clock alone saw. No kernel can reach that clock.
double LogWitnessSpeedup(const v1::Verdict& verdict) {
  const auto total = [](const v1::SideTiming& side) {
    return std::max(std::accumulate(side.witness_us().begin(), side.witness_us().end(), 0.0), 1e-3);
  };
  double sum = 0;
  int count = 0;
  for (const v1::Verdict* card : CardsOf(verdict)) {
    for (const v1::CaseResult& result : card->cases()) {
      if (!result.has_timing()) continue;
      sum += std::log(total(result.timing().baseline()) / total(result.timing().submission()));
      ++count;
    }
  }
  return sum / std::max(count, 1);
}

class Ranker {
 public:
  Ranker(const std::vector<v1::Verdict>& runs, v1::BoardRecord& record)
      : record_(record), position_(Position::Of(record, TimeOf(record.time()))) {
    for (const v1::Verdict& run : runs) runs_[KeyOf(run.run())] = &run;
    for (const v1::BoardRun& run : position_.WantedRuns()) wanted_[run.attempt_id()] = run;
  }

  void Run() {
    std::map<std::string, int> attempts;
    for (const v1::Attempt& attempt : record_.attempts()) ++attempts[attempt.entrant()];
    std::vector<v1::Standing> standings;
    for (const auto& [entrant, entry] : position_.entries) {
      v1::Standing& standing = standings.emplace_back();
      standing.set_entrant(entrant);
      standing.set_attempts(attempts[entrant]);
      standing.set_note(Score(entry, standing));
    }
    std::ranges::stable_sort(standings, std::greater(),
                             [](const v1::Standing& standing) { return standing.score().low(); });
    for (auto ahead = standings.begin(); ahead != standings.end() && ahead->has_score(); ++ahead) {
      ahead->set_rank(static_cast<int32_t>(ahead - standings.begin()) + 1);
      ahead->set_too_close_to_call(
          std::any_of(ahead + 1, standings.end(), [&](const v1::Standing& behind) {
            return behind.has_score() && (ahead->score().low() <= behind.score().high() ||
                                          ahead->witness_score() <= behind.witness_score());
          }));
    }
    record_.mutable_standings()->Assign(standings.begin(), standings.end());
    const bool judging = position_.final_cards.empty() || waiting_;
    record_.set_state(position_.closed
                          ? (judging ? v1::BOARD_STATE_JUDGING : v1::BOARD_STATE_CLOSED)
                      : position_.opened ? v1::BOARD_STATE_OPEN
                                         : v1::BOARD_STATE_UPCOMING);
  }

 private:
  // The first that gave a judgement, or the last that there will be. Null while one is awaited.
  const v1::Verdict* Deciding(v1::BoardRun run) const {
    for (;; run.set_retries(run.retries() + 1)) {
      const auto found = runs_.find(KeyOf(run));
      if (found == runs_.end()) return nullptr;
      if (Decides(run, found->second->outcome())) return found->second;
    }
  }

  bool IsAsPinned(const v1::Verdict& run, const std::string& problem) const {
    const v1::Board& board = record_.board();
    std::vector<std::string> uuids;
    for (const v1::Verdict* card : CardsOf(run)) {
      if (card->device().name() != board.gpu_model() ||
          card->device().software() != board.software())
        return false;
      uuids.push_back(card->device().uuid());
    }
    return run.problem() == problem && run.problem_digest() == position_.digests.at(problem) &&
           (position_.final_cards.empty() ||
            std::ranges::is_permutation(uuids, position_.final_cards));
  }

  // Gives why the entry does not rank, or "".
  std::string Score(const std::map<std::string, std::string>& entry, v1::Standing& standing) {
    if (const auto found = position_.disqualified.find(standing.entrant());
        found != position_.disqualified.end())
      return "disqualified: " + found->second;
    std::string note;
    std::vector<v1::Interval> speedups;
    double witness = 0;
    for (const auto& [problem, digest] : position_.digests) {
      const v1::Verdict* run =
          entry.contains(problem) ? Deciding(wanted_.at(entry.at(problem))) : nullptr;
      if (run != nullptr) standing.add_evaluation_ids(run->evaluation_id());
      if (!entry.contains(problem)) {
        note = "no entry for " + problem;
      } else if (run == nullptr) {
        waiting_ = true;
        note = position_.final_cards.empty() ? "awaiting its confirmation" : "awaiting its final";
      } else if (run->outcome() != v1::SCORED) {
        note = absl::StrCat(v1::Outcome_Name(run->outcome()), " on ", problem);
      } else if (!IsAsPinned(*run, problem) || !(run->speedup().low() > 0)) {
        note = "not run as the board pins it, on " + problem;
      } else {
        speedups.push_back(run->speedup());
        witness += LogWitnessSpeedup(*run);
      }
    }
    if (!note.empty() || speedups.empty()) return note;
    *standing.mutable_score() = GeometricMean(speedups);
    standing.set_witness_score(std::exp(witness / static_cast<double>(speedups.size())));
    return "";
  }

  v1::BoardRecord& record_;
  const Position position_;
  std::map<std::string, const v1::Verdict*> runs_;
  // By attempt.
  std::map<std::string, v1::BoardRun> wanted_;
  bool waiting_ = false;
};

}  // namespace

bool Decides(const v1::BoardRun& run, v1::Outcome outcome) {
  return Passes(outcome) || Rejects(outcome) || run.retries() == limits::kBoardRunRetries;
}

Position Position::Of(const v1::BoardRecord& record, absl::Time now) {
  const v1::Board& board = record.board();
  Position position{.board = board.name(),
                    .opened = now >= TimeOf(board.open_time()),
                    .closed = board.has_close_time() && now >= TimeOf(board.close_time())};
  for (const v1::BoardProblem& problem : board.problems())
    position.digests[problem.name()] = problem.digest();
  for (const v1::BoardEvent& event : record.events()) {
    if (const auto& nomination = event.nomination(); event.has_nomination()) {
      position.entries[event.actor()][nomination.problem()] = nomination.attempt_id();
      position.nominated[nomination.attempt_id()] = event.actor();
    }
    if (event.has_disqualification())
      position.disqualified[event.disqualification().entrant()] = event.reason();
    position.closed = position.closed || event.has_closing();
    position.round += event.has_rejudging() ? 1 : 0;
    for (const v1::BoardProblem& problem : event.rejudging().problems())
      position.digests[problem.name()] = problem.digest();
    if (!event.cards().empty()) position.final_cards = {event.cards().begin(), event.cards().end()};
  }
  return position;
}

std::vector<v1::BoardRun> Position::WantedRuns() const {
  std::vector<v1::BoardRun> runs;
  for (const auto& [entrant, entry] : entries) {
    if (disqualified.contains(entrant)) continue;
    for (const auto& [problem, attempt] : entry) {
      v1::BoardRun& run = runs.emplace_back();
      run.set_board(board);
      run.set_entrant(entrant);
      run.set_attempt_id(attempt);
      run.set_final(!final_cards.empty());
      run.set_round(round);
    }
  }
  return runs;
}

std::string KeyOf(const v1::BoardRun& run) {
  return absl::StrCat(run.round(), run.final() ? " final " : " confirmation ", run.attempt_id(),
                      " ", run.retries());
}

bool Position::IsMoot(const std::string& key) const {
  const std::vector<std::string> words = absl::StrSplit(key, ' ');
  const auto entrant = nominated.find(words.at(2));
  return words[0] != absl::StrCat(round) ||
         (entrant != nominated.end() && disqualified.contains(entrant->second));
}

void Rank(const std::vector<v1::Verdict>& runs, v1::BoardRecord& record) {
  Ranker(runs, record).Run();
}

}  // namespace kernseal
