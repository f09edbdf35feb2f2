// What follows from a board's history and its runs. The server and an audit both use this, and
// nothing else, to rank. Nothing here reads the store or the clock.
#pragma once

#include <vector>

#include "kernseal/v1/board.pb.h"

namespace kernseal {

// Sets the record's state, standings and matches, as of its time, from its board, its events, its
// attempts and the verdicts of its runs. Entries that do not rank come last, each with a note that
// says why.
void Rank(const std::vector<v1::Verdict>& runs, v1::BoardRecord& record);

}  // namespace kernseal
