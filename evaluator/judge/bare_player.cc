#include "evaluator/judge/bare_player.h"

#include <algorithm>

#include "evaluator/judge/protocol.h"
#include "evaluator/judge/series_player.h"
#include "evaluator/judge/stress_launches.h"

namespace kernseal {
namespace {

// One turn scatters by about 1.5 us, so these give a difference to about 0.3 us.
constexpr size_t kMostBarePairs = 96;

class BarePlayer {
 public:
  BarePlayer(Judge& judge, Random& random, Series& series)
      : judge_(judge), random_(random), series_(series) {}

  // If a ready keeper gets in one side's way, both start again with one that waits.
  absl::StatusOr<Flow> Play() {
    const size_t pairs = std::min(series_.pairs(), kMostBarePairs);
    RETURN_IF_STOPPED(Start(EndStamp::kReadyKeeper, pairs));

    while (series_.submission.bare.turns.size() < pairs) {
      if (judge_.compiled().stresses && random_.TossCoin()) RETURN_IF_STOPPED(PlayStress());
      RETURN_IF_STOPPED(PlayBlock());

      const bool is_in_the_way =
          series_.submission.bare.AreInterrupted() || series_.opponent.bare.AreInterrupted();
      if (is_in_the_way && series_.bare_end_stamp == EndStamp::kReadyKeeper) {
        RETURN_IF_STOPPED(Start(EndStamp::kWaitingKeeper, pairs));
      }
    }
    return Flow::kContinue;
  }

 private:
  // In new runners, since a kernel that had run could have lengthened its own empty turns.
  absl::StatusOr<Flow> Start(EndStamp end_stamp, size_t empty_turns) {
    series_.bare_end_stamp = end_stamp;
    for (Side* side : judge_.untrusted_sides()) {
      TurnsOf(*side) = {};
      RETURN_IF_STOPPED(judge_.ReplaceRunner(*side));
    }
    judge_.device().Quiesce();

    if (judge_.problem().sustained) RETURN_IF_ERROR(judge_.device().HoldLoad(kWarmUpLoad));

    for (size_t i = 0; i < empty_turns; ++i) {
      for (Side* side : judge_.untrusted_sides()) {
        const Turn turn = WithLoad({.end_stamp = end_stamp});
        ASSIGN_OR_RETURN(const Clocks clocks, judge_.device().PlayEmptyTurnIn(*side->runner, turn));
        TurnsOf(*side).empty.push_back(clocks);
      }
    }
    return Flow::kContinue;
  }

  // A kernel can tell bare turns from the others, so it must not count on their inputs being tame.
  absl::StatusOr<Flow> PlayStress() {
    Turn turn = WithLoad(judge_.stress_deck().Deal());
    turn.end_stamp = series_.bare_end_stamp;
    return PlayStressLaunch(judge_, turn);
  }

  // Two pairs in opposite orders.
  absl::StatusOr<Flow> PlayBlock() {
    const size_t profile = random_.Below(judge_.problem().profiles.size());
    const Turn turn =
        WithLoad({.profile = profile, .end_stamp = series_.bare_end_stamp, .uncharged = true});

    const bool first = random_.TossCoin();
    for (const bool is_submission : {first, !first, !first, first}) {
      Side& side = is_submission ? judge_.submission() : judge_.opponent();
      RETURN_IF_STOPPED(PlayJudgedTurn(judge_, side, turn));
      TurnsOf(side).turns.push_back(side.played.back().clocks);
    }
    return Flow::kContinue;
  }

  BareTurns& TurnsOf(const Side& side) {
    return &side == &judge_.submission() ? series_.submission.bare : series_.opponent.bare;
  }

  Turn WithLoad(Turn turn) const {
    if (judge_.problem().sustained) turn.load = kTurnLoad;
    return turn;
  }

  Judge& judge_;
  Random& random_;
  Series& series_;
};

}  // namespace

absl::StatusOr<Flow> PlayBareTurns(Judge& judge, Random& random, Series& series) {
  return BarePlayer(judge, random, series).Play();
}

}  // namespace kernseal
