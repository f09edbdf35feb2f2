// How far a board's entrants have come, and how far they could. `runs` are the board's own, in
// order of submission. Only those of its present round of judging count.
#pragma once

#include <vector>

#include "kernseal/v1/board.pb.h"
#include "server/pages/view.h"

namespace kernseal::pages {

// The best score that is physically possible, from the latest run of each problem that gives a
// figure. 0 until each problem has one.
double SpeedOfLight(const v1::BoardRecord& record, const std::vector<v1::Verdict>& runs);

// A chart of each entrant's score after each of their confirmations, with a line for the best so
// far. It marks `speed_of_light` unless that is 0. False while nobody has a score.
Data ProgressView(const v1::BoardRecord& record, const std::vector<v1::Verdict>& runs,
                  double speed_of_light);

}  // namespace kernseal::pages
