// What follows from a board's history and its runs. The server and an audit both use this, and
// nothing else, to rank.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "kernseal/v1/board.pb.h"

namespace kernseal {

// Whether a run that ended so is not made again. One that gives no judgement is, but only twice.
bool Decides(const v1::BoardRun& run, v1::Outcome outcome);

// Where a board's events have left it.
struct Position {
  static Position Of(const v1::BoardRecord& record, absl::Time now);

  // The runs that the standings need, each before any retry.
  std::vector<v1::BoardRun> WantedRuns() const;

  // Whether the run with this key is of an earlier round, or of a disqualified entrant. A replaced
  // nomination's is not: to cancel it would let an entrant choose which of their confirmations are
  // seen.
  bool IsMoot(const std::string& key) const;

  std::string board;
  bool opened = false;
  // By an admin or by the time. The final may still lack its cards.
  bool closed = false;
  int round = 0;
  std::vector<std::string> final_cards;
  // By problem.
  std::map<std::string, std::string> digests;
  // The nominated attempt, by entrant and problem.
  std::map<std::string, std::map<std::string, std::string>> entries;
  // The reason, by entrant.
  std::map<std::string, std::string> disqualified;
  // The entrant of every attempt that was ever nominated.
  std::map<std::string, std::string> nominated;
};

// Tells a run from all others of its board.
std::string KeyOf(const v1::BoardRun& run);

// Sets the record's state and standings, as of its time, from its board, its events, its attempts
// and these verdicts.
void Rank(const std::vector<v1::Verdict>& runs, v1::BoardRecord& record);

}  // namespace kernseal
