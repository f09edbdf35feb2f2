#include "evaluator/judge/series_player.h"

#include <algorithm>
#include <numeric>

#include "absl/time/clock.h"
#include "base/crypto.h"
#include "evaluator/judge/bare_player.h"
#include "evaluator/judge/protocol.h"
#include "evaluator/judge/stress_launches.h"

namespace kernseal {
namespace {

// A quick series has no second stage.
constexpr size_t kQuickPairs = 12;
constexpr size_t kFirstStagePairs = 20;

constexpr int kEmptyTurnsAtStart = 5;
constexpr int kEmptyTurnsInARound = 2;
constexpr uint64_t kPairsForEachFullCheck = 12;
// After a very slow turn. One that comes once in 128 launches then shows twice more.
constexpr size_t kPairsToSeeItRecur = 256;
// A machine that held up two turns of those pairs holds up about four of these.
constexpr int kMostControlTurns = 512;
// Before each pair but the first, a stress launch that is still due comes with these odds.
constexpr uint64_t kPairsForEachStressLaunch = 3;

// A series goes in rounds. A round has one block for each profile, and a block is two pairs in
// opposite orders: ABBA or BAAB.
class SeriesPlayer {
 public:
  SeriesPlayer(Judge& judge, int attempt, Series& series)
      : judge_(judge),
        problem_(judge.problem()),
        quick_(judge.compiled().effort == v1::EFFORT_QUICK),
        thorough_(judge.compiled().effort == v1::EFFORT_THOROUGH),
        series_(series),
        random_(DeriveKey(judge.compiled().seed,
                          absl::StrCat("order ", attempt, " in ", judge.shape().name))),
        pairs_in_a_round_(2 * problem_.profiles.size()),
        surely_checked_pair_(random_.Below(pairs_in_a_round_)),
        stress_launches_due_(StressLaunchesFor(judge)) {
    series_.opponent.trusted = judge.opponent().code->trusted;
    series_.submission.max_stress_slowdown = problem_.max_stress_slowdown;
    series_.timer_step_us = judge.device().info().capabilities.timer_step_ns / 1000;
  }

  absl::StatusOr<Flow> Play() {
    judge_.device().Quiesce();
    RETURN_IF_ERROR(PlayEmptyTurns(kEmptyTurnsAtStart));

    RETURN_IF_STOPPED(PlayFirstStage());
    if (!quick_) RETURN_IF_STOPPED(PlaySecondStage());
    while (stress_launches_due_ > 0) RETURN_IF_STOPPED(PlayStress());

    RETURN_IF_STOPPED(WaitForASlowTurnToRecur());
    NoteSlowTurns();
    RETURN_IF_STOPPED(ReplaceDisturbedPairs());
    RETURN_IF_ERROR(PlayControlTurns());
    if (thorough_ && !series_.opponent.trusted) {
      RETURN_IF_STOPPED(PlayBareTurns(judge_, random_, series_));
    }

    ReadTelemetry();
    return Flow::kContinue;
  }

 private:
  absl::StatusOr<Flow> PlayFirstStage() {
    const size_t wanted = quick_ ? kQuickPairs : kFirstStagePairs;
    while (!FirstStageIsOver(series_, wanted)) RETURN_IF_STOPPED(PlayRound());

    series_.first_stage = series_.pairs();
    return Flow::kContinue;
  }

  absl::StatusOr<Flow> PlaySecondStage() {
    const size_t whole_rounds = static_cast<size_t>(problem_.max_pairs) / pairs_in_a_round_;
    const size_t most = whole_rounds * pairs_in_a_round_;
    if (thorough_) return PlayThoroughly(most);

    const size_t wanted = PairsWanted(series_, most);
    while (series_.pairs() < wanted) RETURN_IF_STOPPED(PlayRound());
    return Flow::kContinue;
  }

  // A slow side ends it early, or it would run out of time for having been tested well.
  absl::StatusOr<Flow> PlayThoroughly(size_t most) {
    const auto is_short_of_time = [&](const Side* side) {
      return side->spent > judge_.total_limit() / 2;
    };
    while (series_.pairs() < most &&
           std::ranges::none_of(judge_.untrusted_sides(), is_short_of_time)) {
      RETURN_IF_STOPPED(PlayRound());
    }

    // The scatter did not decide this length, so all of it may inform the interval.
    series_.first_stage = series_.pairs();
    return Flow::kContinue;
  }

  // One such turn could be the machine's doing, or a path that the kernel takes now and then.
  absl::StatusOr<Flow> WaitForASlowTurnToRecur() {
    const auto would_be_forgiven = [&](const SideTurns& side) {
      return !side.trusted &&
             !std::ranges::all_of(VerySlowTurns(series_, side), &v1::SlowTurn::counted);
    };
    if (!would_be_forgiven(series_.submission) && !would_be_forgiven(series_.opponent)) {
      return Flow::kContinue;
    }

    uncharged_ = true;
    const size_t wanted = series_.pairs() + kPairsToSeeItRecur;
    while (series_.pairs() < wanted) RETURN_IF_STOPPED(PlayRound());
    return Flow::kContinue;
  }

  void NoteSlowTurns() {
    for (const Side* side : {&judge_.submission(), &judge_.opponent()}) {
      for (v1::SlowTurn turn : VerySlowTurns(series_, ReadingsOf(*side))) {
        turn.set_side(side->code->name);
        series_.slow_turns.push_back(std::move(turn));
      }
    }
  }

  absl::StatusOr<Flow> ReplaceDisturbedPairs() {
    for (const size_t pair : DisturbedPairs(series_)) {
      if (series_.opponent.trusted) series_.control_turns.push_back(series_.opponent.turns[pair]);

      RETURN_IF_STOPPED(PlayPair(pair, /*submission_first=*/random_.TossCoin()));
      ++series_.replaced_pairs;
    }
    return Flow::kContinue;
  }

  absl::Status PlayControlTurns() {
    for (int i = 0; i < kMostControlTurns && NeedsControlTurns(series_); ++i) {
      ASSIGN_OR_RETURN(const Clocks clocks, judge_.device().PlayEmptyTurn({}));
      series_.control_turns.push_back(clocks);
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Flow> PlayRound() {
    for (const size_t profile : ShuffledProfiles()) {
      const bool submission_first = random_.TossCoin();
      RETURN_IF_STOPPED(PlayPair(AddPair(profile), submission_first));
      RETURN_IF_STOPPED(PlayPair(AddPair(profile), !submission_first));

      // A load pulls the clocks down, and that lengthens the hand-over.
      if (problem_.sustained) {
        ASSIGN_OR_RETURN(const Clocks clocks, judge_.device().PlayEmptyTurn({.load = kTurnLoad}));
        series_.loaded_turns.push_back(clocks);
      }
    }

    if (!problem_.sustained) RETURN_IF_ERROR(PlayEmptyTurns(kEmptyTurnsInARound));
    return Flow::kContinue;
  }

  // Makes room for one more pair, and gives its number.
  size_t AddPair(size_t profile) {
    series_.profiles.push_back(profile);
    series_.opponent.turns.emplace_back();
    series_.submission.turns.emplace_back();
    return series_.pairs() - 1;
  }

  absl::StatusOr<Flow> PlayStress() {
    --stress_launches_due_;
    RETURN_IF_STOPPED(PlayStressLaunch(judge_, WithLoad(judge_.stress_deck().Deal())));

    for (const Side* side : judge_.untrusted_sides()) {
      ReadingsOf(*side).stress_turns.push_back(side->played.back().clocks);
    }
    return Flow::kContinue;
  }

  absl::StatusOr<Flow> PlayPair(size_t pair, bool submission_first) {
    const bool may_stress = stress_launches_due_ > 0 && pair > 0;
    if (may_stress && random_.Below(kPairsForEachStressLaunch) == 0) {
      RETURN_IF_STOPPED(PlayStress());
    }

    const bool drawn_for_full_check = random_.Below(kPairsForEachFullCheck) == 0;
    const Turn turn{
        .profile = series_.profiles[pair],
        .full_check = drawn_for_full_check || pair == surely_checked_pair_ || thorough_,
        .uncharged = uncharged_,
    };

    for (const bool is_submission : {submission_first, !submission_first}) {
      Side& side = is_submission ? judge_.submission() : judge_.opponent();
      RETURN_IF_STOPPED(PlayJudgedTurn(judge_, side, WithLoad(turn)));

      ReadingsOf(side).turns[pair] = side.played.back().clocks;
      series_.python_time += side.played.back().python_time;
    }
    return Flow::kContinue;
  }

  SideTurns& ReadingsOf(const Side& side) {
    return &side == &judge_.submission() ? series_.submission : series_.opponent;
  }

  Turn WithLoad(Turn turn) {
    if (problem_.sustained) turn.load = warm_ ? kTurnLoad : kWarmUpLoad;
    warm_ = true;
    return turn;
  }

  absl::Status PlayEmptyTurns(int count) {
    for (int i = 0; i < count; ++i) {
      ASSIGN_OR_RETURN(const Clocks clocks, judge_.device().PlayEmptyTurn({}));
      series_.empty_turns.push_back(clocks);
    }
    return absl::OkStatus();
  }

  void ReadTelemetry() {
    series_.telemetry = judge_.device().ReadTelemetry();
    if (!IsThrottled(series_.telemetry)) return;

    absl::SleepFor(kPauseAfterNoise);
    series_.idle_telemetry = judge_.device().ReadTelemetry();
  }

  // Not std::shuffle, whose order may change with the library: a receipt's seed must give the same.
  std::vector<size_t> ShuffledProfiles() {
    std::vector<size_t> order(problem_.profiles.size());
    std::iota(order.begin(), order.end(), 0);

    for (size_t i = order.size(); i > 1; --i) std::swap(order[i - 1], order[random_.Below(i)]);
    return order;
  }

  Judge& judge_;
  const Problem& problem_;
  const bool quick_;
  const bool thorough_;
  Series& series_;
  Random random_;
  const size_t pairs_in_a_round_;
  // So that every case has at least one full check.
  const size_t surely_checked_pair_;
  size_t stress_launches_due_;
  bool warm_ = false;
  bool uncharged_ = false;
};

}  // namespace

absl::StatusOr<Flow> PlaySeries(Judge& judge, int attempt, Series& series) {
  return SeriesPlayer(judge, attempt, series).Play();
}

}  // namespace kernseal
