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

  // If a ready keeper gets in one side's way, all starts again with one that waits.
  absl::StatusOr<Flow> Play() {
    RETURN_IF_STOPPED(PlayBothHalves(EndStamp::kReadyKeeper));
    if (!IsKeeperInTheWay()) return Flow::kContinue;
    return PlayBothHalves(EndStamp::kWaitingKeeper);
  }

 private:
  // Whatever comes of having the first or the second runner then falls on both sides alike.
  absl::StatusOr<Flow> PlayBothHalves(EndStamp end_stamp) {
    series_.bare_end_stamp = end_stamp;
    series_.submission.bare.clear();
    series_.opponent.bare.clear();

    RETURN_IF_STOPPED(PlayHalf(judge_.submission(), judge_.opponent()));
    if (IsKeeperInTheWay()) return Flow::kContinue;
    return PlayHalf(judge_.opponent(), judge_.submission());
  }

  absl::StatusOr<Flow> PlayHalf(Side& first, Side& second) {
    const size_t pairs = std::min(series_.pairs(), kMostBarePairs) / 2;
    RETURN_IF_STOPPED(StartRunners(first, second, pairs));

    while (LatestOf(first).turns.size() < pairs && !IsKeeperInTheWay()) {
      if (judge_.compiled().stresses && random_.TossCoin()) RETURN_IF_STOPPED(PlayStress());
      RETURN_IF_STOPPED(PlayBlock());
    }
    return Flow::kContinue;
  }

  // They are new, since a kernel that had run could have lengthened its own empty turns.
  absl::StatusOr<Flow> StartRunners(Side& first, Side& second, size_t empty_turns) {
    for (Side* side : {&first, &second}) {
      RETURN_IF_STOPPED(judge_.ReplaceRunner(*side));
      RunnersOf(*side).emplace_back();
    }
    judge_.device().Quiesce();

    if (judge_.problem().sustained) RETURN_IF_ERROR(judge_.device().HoldLoad(kWarmUpLoad));

    const Turn turn = WithLoad({.end_stamp = series_.bare_end_stamp});
    for (size_t i = 0; i < empty_turns; ++i) {
      for (Side* side : {&first, &second}) {
        ASSIGN_OR_RETURN(const Clocks clocks, judge_.device().PlayEmptyTurnIn(*side->runner, turn));
        LatestOf(*side).empty.push_back(clocks);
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
      LatestOf(side).turns.push_back(side.played.back().clocks);
    }
    return Flow::kContinue;
  }

  // In the runners that the sides have now.
  bool IsKeeperInTheWay() const {
    return series_.bare_end_stamp == EndStamp::kReadyKeeper &&
           (series_.submission.bare.back().AreInterrupted() ||
            series_.opponent.bare.back().AreInterrupted());
  }

  std::vector<BareTurns>& RunnersOf(const Side& side) {
    return &side == &judge_.submission() ? series_.submission.bare : series_.opponent.bare;
  }

  // Those of the runner that the side has now.
  BareTurns& LatestOf(const Side& side) { return RunnersOf(side).back(); }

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
