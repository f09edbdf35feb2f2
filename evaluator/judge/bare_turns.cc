#include "evaluator/judge/bare_turns.h"

#include <algorithm>

#include "evaluator/judge/witness.h"
#include "evaluator/stats/resolution.h"

namespace kernseal {
namespace {

// The judge's stamp follows the keeper's by one change of context. With a slice of the runner's
// between them it takes two.
constexpr double kReturnWithASlice = 1.5;
// Fewer may be the machine's doing.
constexpr int kInterruptionsOfOneSide = 3;

// The one kernel of an empty turn is in the hand-over. It would read so between a runner's stamps.
constexpr double kIdleKernelUs = 1.5;

double UsualReturn(const BareTurns& turns) {
  return std::ranges::min(turns.empty, {}, &Clocks::return_us).return_us;
}

bool WasInterrupted(const Clocks& turn, double usual_return) {
  return turn.return_us > kReturnWithASlice * usual_return;
}

// If the runner had more of the GPU after the keeper's stamp, the judge's own stamp counts.
std::vector<double> Witnessed(const std::vector<Clocks>& turns, double usual_return) {
  std::vector<double> times;
  for (const Clocks& turn : turns) {
    const double later_us = WasInterrupted(turn, usual_return) ? turn.return_us - usual_return : 0;
    times.push_back(turn.witness_us + later_us);
  }
  return times;
}

}  // namespace

bool BareTurns::AreInterrupted() const {
  const double usual_return = UsualReturn(*this);
  const auto was_interrupted = [&](const Clocks& turn) {
    return WasInterrupted(turn, usual_return);
  };
  return std::ranges::count_if(turns, was_interrupted) >= kInterruptionsOfOneSide;
}

std::vector<double> BareTurns::Readings() const {
  const double usual_return = UsualReturn(*this);
  const double hand_over = MeanOfUndisturbed(Witnessed(empty, usual_return)) - kIdleKernelUs;

  std::vector<double> readings = Witnessed(turns, usual_return);
  for (double& reading : readings) reading -= hand_over;
  return readings;
}

double BareBound(EndStamp end_stamp, double time) {
  const double of_done = end_stamp == EndStamp::kWaitingKeeper ? stats::kEarlyDoneUs : 0;
  return std::max(stats::kBareBoundUs + of_done, stats::kBareBoundShare * time);
}

}  // namespace kernseal
