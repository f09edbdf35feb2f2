// Who beats whom in a final that is head to head, and the places that follow. docs/boards.md gives
// the rules. One entry beats another only if both clocks say so, and the witness clock says so by
// more than a kernel could have moved it.
#pragma once

#include <vector>

#include "kernseal/v1/board.pb.h"
#include "server/boards/readings.h"

namespace kernseal {

// An entry's line on the board.
struct Contender {
  v1::Standing standing;
  // Against the baseline. Only if the standing has a score.
  Readings readings;
};

// The pairs at the top that their own runs do not tell apart. Each match has only its entrants.
// `ranked` are all that have a score, in order of its low end.
std::vector<v1::Match> PairCloseEntries(const std::vector<Contender>& ranked);

// Gives the match its winner, if it has one, and its speedups or a note. `runs` has the deciding
// run of each problem, from the match and from each rematch.
void DecideMatch(const std::vector<const v1::Verdict*>& runs, v1::Match& match);

// Whether a decided match's lead on the witness clock is so near its bound that chance may have
// given a forger a win, or a faster kernel a draw. That clock differs from one pair of runners to
// the next, and only a rematch brings new ones.
bool IsNarrow(const v1::Match& match);

// Gives each its rank and its mark, and puts them in order of rank. `ranked` is as above.
void SharePlaces(const std::vector<v1::Match>& matches, std::vector<Contender>& ranked);

}  // namespace kernseal
