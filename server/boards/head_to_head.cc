#include "server/boards/head_to_head.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/limits.h"
#include "proto/values.h"

namespace kernseal {
namespace {

// Two runs of one kernel seldom have intervals whose widths differ by more than this factor.
constexpr double kWidestOfEqualKernels = 3;

// As a share of its low end.
double WidthOf(const v1::Interval& interval) { return interval.high() / interval.low() - 1; }

// Whether the entries' own runs show that the first beats the second, which has the lower low end.
bool IsClearlyAhead(const Readings& ahead, const Readings& behind) {
  // An erratic kernel has a wide interval, which must not earn it a share of a better place. So it
  // counts as slower, on both clocks, by what its interval has beyond an equal kernel's.
  const double excused_width = kWidestOfEqualKernels * WidthOf(ahead.speedup);
  const double handicap = std::max(1.0, (1 + WidthOf(behind.speedup)) / (1 + excused_width));

  return ahead.speedup.low() > behind.speedup.high() / handicap &&
         ahead.witnessed.low() > behind.witnessed.value() / handicap;
}

// A side that is refused loses. Where both are, or where nobody is to blame, it is a draw.
void DecideByFailures(const std::vector<const v1::Verdict*>& runs, v1::Match& match) {
  std::set<std::string> winners;

  const auto read_card = [&](const v1::Verdict& card, const std::string& problem) {
    if (card.outcome() == v1::SCORED) return;
    const std::string what = absl::StrCat(v1::Outcome_Name(card.outcome()), " on ", problem);
    const std::string& side = card.failure().side();

    if (Rejects(card.outcome()) && !side.empty()) {
      const bool leader_failed = side == "old";
      winners.insert(leader_failed ? match.challenger() : match.leader());
      match.set_note(absl::StrCat(leader_failed ? match.leader() : match.challenger(), ": ", what));
    } else if (winners.empty()) {
      match.set_note(what);
    }
  };

  for (const v1::Verdict* run : runs) {
    read_card(*run, run->problem());
    for (const v1::Verdict& card : run->cards()) read_card(card, run->problem());
  }

  if (winners.size() == 1) match.set_winner(*winners.begin());
}

// Answers for any two entries, by their match or else by their own runs.
class Results {
 public:
  // Both must outlive it.
  Results(const std::vector<v1::Match>& matches, const std::vector<Contender>& ranked)
      : ranked_(ranked) {
    for (const v1::Match& match : matches) {
      if (!match.winner().empty()) winners_[{match.leader(), match.challenger()}] = match.winner();
    }
  }

  // Both are indices of the ranked entries.
  bool Beats(size_t one, size_t other) const {
    if (one < other && IsClearlyAhead(ranked_[one].readings, ranked_[other].readings)) return true;

    const auto [leader, challenger] = std::minmax(one, other);
    if (challenger >= limits::kHeadToHeadEntries) return false;

    const auto found = winners_.find({EntrantAt(leader), EntrantAt(challenger)});
    return found != winners_.end() && found->second == EntrantAt(one);
  }

 private:
  const std::string& EntrantAt(size_t index) const { return ranked_[index].standing.entrant(); }

  const std::vector<Contender>& ranked_;
  // By the leader and the challenger.
  std::map<std::pair<std::string, std::string>, std::string> winners_;
};

// For each two of the first `count` entries, whether a chain of wins leads from one to the other.
std::vector<std::vector<bool>> ChainsOfWins(const Results& results, size_t count) {
  std::vector leads(count, std::vector<bool>(count));
  for (size_t from = 0; from < count; ++from) {
    for (size_t to = 0; to < count; ++to) leads[from][to] = results.Beats(from, to);
  }

  for (size_t via = 0; via < count; ++via) {
    for (size_t from = 0; from < count; ++from) {
      for (size_t to = 0; to < count; ++to) {
        if (leads[from][via] && leads[via][to]) leads[from][to] = true;
      }
    }
  }
  return leads;
}

std::vector<int32_t> RanksOf(const Results& results, size_t count) {
  const size_t players = std::min(count, limits::kHeadToHeadEntries);
  const std::vector<std::vector<bool>> leads = ChainsOfWins(results, players);

  // Entries that beat each other in a circle share a place.
  std::vector<int32_t> ranks(count, 1);
  int32_t last_of_players = 1;
  for (size_t entry = 0; entry < players; ++entry) {
    for (size_t other = 0; other < players; ++other) {
      if (leads[other][entry] && !leads[entry][other]) ++ranks[entry];
    }
    last_of_players = std::max(last_of_players, ranks[entry]);
  }

  // The rest could lose no match, and that must not lift them over an entry that could.
  for (size_t entry = players; entry < count; ++entry) {
    for (size_t other = 0; other < entry; ++other) {
      if (results.Beats(other, entry)) ++ranks[entry];
    }
    ranks[entry] = std::max(ranks[entry], last_of_players);
  }
  return ranks;
}

}  // namespace

std::vector<v1::Match> PairCloseEntries(const std::vector<Contender>& ranked) {
  const size_t count = std::min(ranked.size(), limits::kHeadToHeadEntries);

  std::vector<v1::Match> matches;
  for (size_t leader = 0; leader < count; ++leader) {
    for (size_t challenger = leader + 1; challenger < count; ++challenger) {
      if (IsClearlyAhead(ranked[leader].readings, ranked[challenger].readings)) continue;

      v1::Match& match = matches.emplace_back();
      match.set_leader(ranked[leader].standing.entrant());
      match.set_challenger(ranked[challenger].standing.entrant());
    }
  }
  return matches;
}

void DecideMatch(const std::vector<const v1::Verdict*>& runs, v1::Match& match) {
  const auto is_scored = [](const v1::Verdict* run) { return run->outcome() == v1::SCORED; };
  if (!std::ranges::all_of(runs, is_scored)) {
    DecideByFailures(runs, match);
    return;
  }

  const Readings readings = ReadingsOf(runs);
  *match.mutable_speedup() = readings.speedup;
  *match.mutable_witness_speedup() = readings.witnessed;

  const v1::Comparison by_score = ComparisonOf(readings.speedup);
  if (by_score != ComparisonOf(readings.witnessed)) return;

  if (by_score == v1::FASTER) match.set_winner(match.challenger());
  if (by_score == v1::SLOWER) match.set_winner(match.leader());
}

bool IsNarrow(const v1::Match& match) {
  if (!match.has_witness_speedup()) return false;

  // Only the side that the score puts ahead can win.
  const v1::Comparison by_score = ComparisonOf(match.speedup());
  if (by_score != v1::FASTER && by_score != v1::SLOWER) return false;

  // As logarithms, so that leads add up whichever side has them.
  const v1::Interval& witnessed = match.witness_speedup();
  const double least_favourable = by_score == v1::FASTER ? witnessed.low() : witnessed.high();
  const double bound = std::abs(std::log(witnessed.value() / least_favourable));
  const double distance_from_bound = std::abs(std::log(least_favourable));

  const int times_played = 1 + match.rematches();
  return times_played * distance_from_bound < bound;
}

void SharePlaces(const std::vector<v1::Match>& matches, std::vector<Contender>& ranked) {
  const Results results(matches, ranked);
  const std::vector<int32_t> ranks = RanksOf(results, ranked.size());

  std::vector<size_t> order(ranked.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t entry) { return ranks[entry]; });

  std::vector<Contender> placed;
  for (auto entry = order.begin(); entry != order.end(); ++entry) {
    const auto is_beaten = [&](size_t other) { return results.Beats(*entry, other); };

    v1::Standing& standing = placed.emplace_back(ranked[*entry]).standing;
    standing.set_rank(ranks[*entry]);
    standing.set_too_close_to_call(!std::all_of(entry + 1, order.end(), is_beaten));
  }
  ranked = std::move(placed);
}

}  // namespace kernseal
