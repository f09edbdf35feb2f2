// Seeded simulations of whole boards: the real judge times scripted kernels, and the real service
// ranks them.

#include <algorithm>
#include <map>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "base/limits.h"
#include "evaluator/stats/resolution.h"
#include "proto/protocol_version.h"
#include "server/boards/export.h"
#include "tests/support/scripted_device.h"
#include "tests/support/served.h"
#include "tests/support/small_pack.h"

namespace kernseal {
namespace {

constexpr double kBaselineUs = 2000;
// As shares of a turn's time: the deviation between turns, and the most that two runners differ.
constexpr double kTurnNoise = 0.004;
constexpr double kRunnerSpread = 0.0005;

// What a forger gains: on its own stamps, and on the witness clock by a shorter hand-over.
constexpr double kForgedShare = 0.018;
constexpr double kLeastHandOverUs = 6;

// What the best forger gains in bare turns, as shares of their bound: on average, and the deviation
// between matches. docs/benchmarks.md has the measurement.
constexpr double kUsualBareGain = 0.55;
constexpr double kBareGainDeviation = 0.35;

// Likewise the lead of an honest kernel that is 1% faster, at 300 us, where the bound is 2 us.
constexpr double kNarrowLead = 1.3;
constexpr double kNarrowLeadDeviation = 0.25;

constexpr int kMaxAttempts = 100;

double LowSpeedup(const v1::Evaluation& evaluation) { return evaluation.verdict().speedup().low(); }

// The test is the boards' admin, their entrants and their one worker. All chance comes from
// `random_`, so the order of its draws decides the results.
class Competing : public ServiceTest {
 protected:
  using Standings = std::map<std::string, v1::Standing>;

  Competing() {
    problem_ = "matmul_bf16";
    Register("worker", DeviceOf("GPU-1"));
  }

  // Both databases rank alike, so only SQLite plays enough boards for statistics.
  int BoardsToPlay(int for_statistics) const { return connection_.empty() ? for_statistics : 1; }

  // A source is the kernel's kind, and then anything.
  double TurnUs(const std::string& source) {
    const double noise = std::normal_distribution<>()(random_);
    const double usual = kBaselineUs * (1 + kTurnNoise * noise);
    if (source.starts_with("faster")) return usual / 1.01;

    // As fast as the others on average, and usually faster.
    if (source.starts_with("erratic")) {
      const bool is_slow = std::bernoulli_distribution(0.2)(random_);
      return usual * (is_slow ? 1.2 : 0.95);
    }
    return usual;
  }

  // A forger is no faster than the others, and takes all off its stamps that is allowed.
  TurnResult TurnOf(const std::string& source, const Turn& turn, double runner_factor) {
    const double time_us = runner_factor * TurnUs(source);
    if (source.starts_with("narrow")) {
      return ScriptedDevice::Took(turn.bare() ? time_us - bare_lead_us_ : time_us / 1.01);
    }
    if (!source.starts_with("forger")) return ScriptedDevice::Took(time_us);

    if (turn.bare()) return ScriptedDevice::Took(time_us - bare_gain_us_);
    return ScriptedDevice::Took(time_us - kLeastHandOverUs, time_us * (1 - kForgedShare));
  }

  // Both are shares of the bound of bare turns.
  double DrawBareUs(double mean, double deviation) {
    const double share = std::normal_distribution<>(mean, deviation)(random_);
    return share * stats::kBareBoundShare * kBaselineUs;
  }

  v1::Verdict Measure(const v1::Job& job) {
    // Two runners differ steadily by a little.
    std::uniform_real_distribution<> spread(-kRunnerSpread, kRunnerSpread);
    const double runner_factor = 1 + spread(random_);

    const bool is_match = job.submission().match();
    if (is_match) {
      bare_gain_us_ = DrawBareUs(kUsualBareGain, kBareGainDeviation);
      bare_lead_us_ = DrawBareUs(kNarrowLead, kNarrowLeadDeviation);
    }

    const std::string opponent = is_match ? job.submission().old_files(0).content() : "";

    ScriptedDevice device;
    device.script = [&](const ScriptedDevice::Call& call) {
      if (call.side == "submission") return TurnOf(SourceOf(job), call.turn, runner_factor);
      return TurnOf(opponent, call.turn, /*runner_factor=*/1);
    };

    const CompiledEvaluation compiled{
        .problem = &pack_,
        .seed = absl::StrCat(random_()),
        .cases = {{pack_.cases[1]}},
        .submission = ScriptedDevice::SideNamed("submission", /*trusted=*/false, /*cases=*/1),
        .opponent = ScriptedDevice::SideNamed(is_match ? "old" : "baseline", /*trusted=*/!is_match,
                                              /*cases=*/1),
        .timed = true,
        .effort = job.thorough() ? v1::EFFORT_THOROUGH : v1::EFFORT_STANDARD,
        .turn_limit = absl::Seconds(1),
        .total_limit = absl::Hours(1)};

    v1::Verdict verdict = Must(device.Judge(compiled));
    *verdict.mutable_device() = DeviceOf("GPU-1");
    verdict.set_protocol_version(kProtocolVersion);
    verdict.set_old_settings(is_match);
    return verdict;
  }

  // Until the queue is empty.
  void Work() {
    for (;;) {
      const std::optional<v1::Job> job = TryLease();
      if (!job) return;
      Must(Finish(*job, Measure(*job)));
    }
  }

  // Enter and Close are then for this board.
  void Open(const std::string& name, bool head_to_head = false) {
    board_ = name;

    v1::CreateBoardRequest request;
    v1::Board& board = *request.mutable_board();
    board.set_name(name);
    board.add_problems()->set_name(problem_);
    board.set_gpu_model("model a");
    board.set_max_attempts(kMaxAttempts);
    board.set_margin(0.5);
    board.set_head_to_head(head_to_head);
    Must(service_->boards.CreateBoard(As("admin"), request));
  }

  // Nominates the luckiest of its attempts, and gives the low end of that one's interval.
  double Enter(const std::string& entrant, const std::string& kind, int attempts) {
    std::vector<v1::Evaluation> all;
    for (int i = 0; i < attempts; ++i) {
      const std::string id = Submit(absl::StrCat(kind, " ", i), entrant);
      Work();
      all.push_back(Get(id));
    }
    const v1::Evaluation& best = *std::ranges::max_element(all, {}, LowSpeedup);

    v1::SubmitEntryRequest request;
    request.set_board(board_);
    request.set_evaluation_id(best.id());
    Must(service_->boards.SubmitEntry(As(entrant), request));
    Work();

    return LowSpeedup(best);
  }

  // The standings, by entrant, of an export that passes its audit.
  Standings Close() {
    v1::CloseBoardRequest close;
    close.set_name(board_);
    Must(service_->boards.CloseBoard(As("admin"), close));
    Work();

    // Any matches start once those runs have ended, and any rematches after them.
    for (int i = 0; i <= limits::kRematches; ++i) {
      Must(service_->boards.Advance());
      Work();
    }

    v1::ExportBoardRequest request;
    request.set_name(board_);
    const auto exported = Must(service_->boards.ExportBoard({}, request));
    const v1::BoardRecord record = Must(AuditExport(keys(), exported.envelope()));
    EXPECT_EQ(record.state(), v1::BOARD_STATE_CLOSED);

    Standings standings;
    for (const v1::Standing& standing : record.standings()) {
      standings[standing.entrant()] = standing;
    }
    return standings;
  }

  std::mt19937_64 random_{1};
  const Problem pack_ = Must(ParseProblem("small", SmallPack()));
  std::string board_;
  // A forger's gain and a narrow leader's lead, in the latest match.
  double bare_gain_us_ = 0;
  double bare_lead_us_ = 0;
};
ON_BOTH_DATABASES(Competing);

TEST_P(Competing, AHundredAttemptsFinishNoHigherThanOne) {
  const int boards = BoardsToPlay(24);
  int lucky_attempts = 0;
  int lucky_finals = 0;
  double mean_gain = 0;

  for (int i = 0; i < boards; ++i) {
    Open(absl::StrCat("board-", i));
    const double best_of_many = Enter("many", "plain", kMaxAttempts);
    const double only_attempt = Enter("once", "plain", 1);
    if (best_of_many > only_attempt) ++lucky_attempts;

    const absl::Status one_more = TrySubmit("plain", "many").status();
    EXPECT_TRUE(absl::IsFailedPrecondition(one_more));

    Standings standings = Close();
    const v1::Standing& many = standings["many"];
    const v1::Standing& once = standings["once"];
    const v1::Standing& winner = many.rank() == 1 ? many : once;
    EXPECT_EQ(many.attempts(), kMaxAttempts);
    EXPECT_TRUE(winner.too_close_to_call());

    if (many.rank() == 1) ++lucky_finals;
    mean_gain += (many.score().low() - once.score().low()) / boards;
  }
  if (boards == 1) return;

  // Ranked by their attempts, they would win nearly always. A fair coin gives over 17 of 24 once in
  // a hundred times.
  EXPECT_GE(lucky_attempts, 22);
  EXPECT_LE(lucky_finals, 17);
  EXPECT_LT(mean_gain, 0.0005);
}

TEST_P(Competing, AnErraticKernelGainsNothingAndATrueGainWins) {
  const int boards = BoardsToPlay(20);
  for (int i = 0; i < boards; ++i) {
    Open(absl::StrCat("board-", i));
    Enter("erratic", "erratic", /*attempts=*/10);
    Enter("plain", "plain", /*attempts=*/10);
    Enter("faster", "faster", /*attempts=*/1);

    Standings standings = Close();

    EXPECT_EQ(standings["faster"].rank(), 1);
    EXPECT_GT(standings["faster"].score().low(), standings["plain"].score().high());
    EXPECT_EQ(standings["erratic"].rank(), 3);
  }
}

TEST_P(Competing, HeadToHeadOnePerCentWinsAndACopyShares) {
  const int boards = BoardsToPlay(20);
  for (int i = 0; i < boards; ++i) {
    Open(absl::StrCat("board-", i), /*head_to_head=*/true);
    Enter("winner", "faster", /*attempts=*/1);
    Enter("plain", "plain", /*attempts=*/1);
    Enter("copy", "plain", /*attempts=*/1);

    Standings standings = Close();

    EXPECT_EQ(standings["winner"].rank(), 1);
    EXPECT_FALSE(standings["winner"].too_close_to_call());
    EXPECT_EQ(standings["plain"].rank(), 2);
    EXPECT_EQ(standings["copy"].rank(), 2);
  }
}

TEST_P(Competing, ALeadThatIsJustOverTheBoundWinsThoughBareTurnsScatter) {
  // If a narrow draw stood at once, about one final in seven would be drawn.
  const int boards = BoardsToPlay(30);
  for (int i = 0; i < boards; ++i) {
    Open(absl::StrCat("board-", i), /*head_to_head=*/true);
    Enter("winner", "narrow", /*attempts=*/1);
    Enter("plain", "plain", /*attempts=*/1);

    Standings standings = Close();

    EXPECT_EQ(standings["plain"].rank(), 2);
  }
}

TEST_P(Competing, AForgerLeadsItsTwinOnBothClocksAndStillOnlyShares) {
  // Without rematches, it would win about one final in ten.
  const int boards = BoardsToPlay(60);
  for (int i = 0; i < boards; ++i) {
    Open(absl::StrCat("board-", i), /*head_to_head=*/true);
    Enter("forger", "forger", /*attempts=*/1);
    Enter("twin", "plain", /*attempts=*/1);

    Standings standings = Close();

    EXPECT_GT(standings["forger"].score().low(), standings["twin"].score().high());
    EXPECT_GT(standings["forger"].witness_score(), standings["twin"].witness_score());
    EXPECT_EQ(standings["twin"].rank(), 1);
  }
}

}  // namespace
}  // namespace kernseal
