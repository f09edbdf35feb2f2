// What follows from a board's history alone: its entries, and the runs that they call for. Nothing
// here reads the store or the clock.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "kernseal/v1/board.pb.h"

namespace kernseal {

// Where a board's events have left it, at one time. It is a plain value, which keeps no reference
// to its record.
struct Position {
  // The nominated attempt, by problem.
  using Entry = std::map<std::string, std::string>;

  // All the record's events count. `now` is only compared with the opening and closing times.
  static Position Of(const v1::BoardRecord& record, absl::Time now);

  bool final_started() const { return !final_cards.empty(); }

  // The attempt that is the entrant's entry for the problem, or "".
  std::string EntryOf(const std::string& entrant, const std::string& problem) const;

  // The runs that the standings need, each before any retry.
  std::vector<v1::BoardRun> WantedRuns() const;

  // Likewise for a match, or its latest rematch, by problem. Both of its entrants must have an
  // entry for every problem.
  std::map<std::string, v1::BoardRun> RunsOf(const v1::Match& match) const;

  // Whether the run with this key is of an earlier round. A replaced nomination's is not moot: to
  // cancel it would let an entrant choose which of their confirmations are seen. Nor is that of a
  // disqualified entrant, who may be reinstated.
  bool IsMoot(const std::string& key) const;

  std::string board;
  bool opened = false;
  // With any extension. InfiniteFuture if only an admin closes it.
  absl::Time close_time = absl::InfiniteFuture();
  // By an admin or by the time. The final may still lack its cards.
  bool closed = false;
  // How often the board has been judged again.
  int round = 0;
  // The UUIDs of the latest final's GPUs.
  std::vector<std::string> final_cards;
  // The pinned digest, by problem.
  std::map<std::string, std::string> digests;
  // 0 if none is pinned.
  int protocol_version = 0;

  // By entrant, disqualified or not.
  std::map<std::string, Entry> entries;
  // The reason, by entrant.
  std::map<std::string, std::string> disqualified;
  // The entrant of every attempt that was ever nominated.
  std::map<std::string, std::string> nominated;
};

// An attempt that ends about the closing time, or after it, has this long to be nominated.
inline constexpr absl::Duration kTimeToNominate = absl::Seconds(10);

// Whether an attempt ended too late to be nominated in good time. It may then be until the final.
bool EndedLate(const v1::Verdict& attempt, absl::Time close_time);

// Tells a run from all others of its board. The store keeps it as the run's request id.
std::string KeyOf(const v1::BoardRun& run);

// Whether a run that ended so is not made again. One that gives no judgement is, but only twice.
bool Decides(const v1::BoardRun& run, v1::Outcome outcome);

// Whether the evaluation counted as an attempt on the board of this name.
bool CountedOnBoard(const v1::Verdict& verdict, const std::string& board);

}  // namespace kernseal
