// The bare turns of a comparison, and what is read from them. They have no stamps of the runner's,
// so there is nothing to forge. docs/timing.md gives the method. All times are in microseconds.
#pragma once

#include <vector>

#include "evaluator/device/turn.h"

namespace kernseal {

// Those of one runner. The methods need at least one empty turn.
struct BareTurns {
  // Each runner has a hand-over of its own. These measured it, before any of the side's code ran.
  std::vector<Clocks> empty;
  std::vector<Clocks> turns;

  // Whether the side keeps getting the GPU again after the keeper's stamp, as one does that
  // outlasts a time slice. Its readings then hold more changes of context than the other side's.
  bool AreInterrupted() const;

  // The witness's readings of the turns, less the hand-over.
  std::vector<double> Readings() const;
};

// The most by which a kernel of that length can shorten its bare turns without being faster.
double BareBound(EndStamp end_stamp, double time);

}  // namespace kernseal
