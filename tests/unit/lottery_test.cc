// Seeded simulations of whole boards: the real judge times scripted kernels, and the real service
// ranks them.

#include <random>

#include "server/boards/export.h"
#include "tests/support/scripted_device.h"
#include "tests/support/served.h"
#include "tests/support/small_pack.h"

namespace kernseal {
namespace {

constexpr double kBaselineUs = 2000;

class Competing : public ServiceTest {
 protected:
  Competing() {
    problem_ = "matmul_bf16";
    Register("worker", DeviceOf("GPU-1"));
  }

  // A source is the kernel's kind, and then anything.
  double TurnUs(const std::string& source) {
    const double usual = kBaselineUs * (1 + 0.004 * std::normal_distribution<>()(random_));
    if (source.starts_with("faster")) return usual / 1.01;
    // As fast as the others on average, and usually faster.
    if (source.starts_with("erratic"))
      return usual * (std::bernoulli_distribution(0.2)(random_) ? 1.2 : 0.95);
    return usual;
  }

  v1::Verdict Measure(const v1::Job& job) {
    // Two runners differ steadily by a little.
    const double runner = 1 + std::uniform_real_distribution<>(-0.0005, 0.0005)(random_);
    ScriptedDevice device;
    device.script = [&](const ScriptedDevice::Call& call) {
      return ScriptedDevice::Took(call.side == "baseline" ? TurnUs("")
                                                          : runner * TurnUs(SourceOf(job)));
    };
    const CompiledEvaluation compiled{
        .problem = &pack_,
        .seed = absl::StrCat(random_()),
        .cases = {{pack_.cases[1]}},
        .submission = ScriptedDevice::SideNamed("submission", false, 1),
        .opponent = ScriptedDevice::SideNamed("baseline", true, 1),
        .timed = true,
        .thorough = job.thorough(),
        .turn_limit = absl::Seconds(1),
        .total_limit = absl::Hours(1)};
    v1::Verdict verdict = Must(device.Judge(compiled));
    *verdict.mutable_device() = DeviceOf("GPU-1");
    return verdict;
  }

  void Work() {
    while (const std::optional<v1::Job> job = TryLease()) Must(Finish(*job, Measure(*job)));
  }

  void Open(const std::string& name) {
    v1::CreateBoardRequest request;
    v1::Board& board = *request.mutable_board();
    board.set_name(board_ = name);
    board.add_problems()->set_name(problem_);
    board.set_gpu_model("model a");
    board.set_max_attempts(100);
    board.set_margin(0.5);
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
    const v1::Evaluation& best = *std::ranges::max_element(
        all, {}, [](const v1::Evaluation& e) { return e.verdict().speedup().low(); });
    v1::SubmitEntryRequest request;
    request.set_board(board_);
    request.set_evaluation_id(best.id());
    Must(service_->boards.SubmitEntry(As(entrant), request));
    Work();
    return best.verdict().speedup().low();
  }

  // The standings, by entrant, of an export that passes its audit.
  std::map<std::string, v1::Standing> Close() {
    v1::CloseBoardRequest close;
    close.set_name(board_);
    Must(service_->boards.CloseBoard(As("admin"), close));
    Work();
    v1::ExportBoardRequest request;
    request.set_name(board_);
    const v1::BoardRecord record =
        Must(AuditExport(keys(), Must(service_->boards.ExportBoard({}, request)).envelope()));
    EXPECT_EQ(record.state(), v1::BOARD_STATE_CLOSED);
    std::map<std::string, v1::Standing> standings;
    for (const v1::Standing& standing : record.standings())
      standings[standing.entrant()] = standing;
    return standings;
  }

  std::mt19937_64 random_{1};
  const Problem pack_ = Must(ParseProblem("small", SmallPack()));
  std::string board_;
};
ON_BOTH_DATABASES(Competing);

TEST_P(Competing, AHundredAttemptsFinishNoHigherThanOne) {
  // Both databases rank alike, so one plays for the statistics.
  const int boards = connection_.empty() ? 24 : 1;
  int lucky_attempts = 0;
  int lucky_finals = 0;
  double gain = 0;
  for (int i = 0; i < boards; ++i) {
    Open(absl::StrCat("board-", i));
    lucky_attempts += Enter("many", "plain", 100) > Enter("once", "plain", 1) ? 1 : 0;
    EXPECT_TRUE(absl::IsFailedPrecondition(TrySubmit("plain", "many").status()));
    auto standings = Close();
    EXPECT_EQ(standings["many"].attempts(), 100);
    EXPECT_TRUE(standings[standings["many"].rank() == 1 ? "many" : "once"].too_close_to_call());
    lucky_finals += standings["many"].rank() == 1 ? 1 : 0;
    gain += (standings["many"].score().low() - standings["once"].score().low()) / boards;
  }
  if (boards == 1) return;
  // Ranked by their attempts, they would win nearly always. A fair coin gives over 17 of 24 once in
  // a hundred times.
  EXPECT_GE(lucky_attempts, 22);
  EXPECT_LE(lucky_finals, 17);
  EXPECT_LT(gain, 0.0005);
}

TEST_P(Competing, AnErraticKernelGainsNothingAndATrueGainWins) {
  const int boards = connection_.empty() ? 20 : 1;
  for (int i = 0; i < boards; ++i) {
    Open(absl::StrCat("board-", i));
    Enter("erratic", "erratic", 10);
    Enter("plain", "plain", 10);
    Enter("faster", "faster", 1);
    auto standings = Close();
    EXPECT_EQ(standings["faster"].rank(), 1);
    EXPECT_GT(standings["faster"].score().low(), standings["plain"].score().high());
    EXPECT_EQ(standings["erratic"].rank(), 3);
  }
}

}  // namespace
}  // namespace kernseal
