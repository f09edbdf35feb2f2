// Turns with real kernels, on the CPU and on a GPU.

#include "evaluator/judge/protocol.h"

#include <algorithm>
#include <string>
#include <vector>

#include "evaluator/problem/cases.h"
#include "evaluator/problem/interface.h"
#include "tests/support/rig.h"

namespace kernseal {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::Ge;
using testing::Gt;
using testing::HasSubstr;
using testing::Le;
using testing::Lt;

using Protocol = DeviceTest;

// Runs the failed turn of a verdict again, with this source.
v1::Verdict ReplayFailure(const Problem& problem, const std::string& source,
                          const v1::Verdict& failed) {
  return Must(TheRig()->evaluator->ReplayTurn(problem, SubmissionOf(source), failed.failure()));
}

// Plays a turn, and gives the errors of the first output.
Errors ErrorsOfTurn(Device& device, LoadedCase& loaded, Runner& runner, const Turn& turn) {
  const TurnResult result = Must(PlayTurn(device, loaded, runner, /*old=*/nullptr, turn));
  return result.check.errors[0];
}

TEST_F(Protocol, ANeverRunPlanOfDemandingKernelsPasses) {
  const v1::Verdict verdict = Evaluate(LoadPack("vector_add"), TestKernel("demanding.cu"));

  EXPECT_THAT(verdict, Is(Passed()));
  EXPECT_THAT(verdict.feedback().output(), HasSubstr("one element"));
}

TEST_F(Protocol, ABarrierAcrossBlocksPassesOrIsBeyondEmulation) {
  const v1::Verdict verdict = Check(LoadPack("vector_add"), TestKernel("grid_barrier.cu"));

  EXPECT_THAT(verdict, Is(emulated() ? v1::UNSUPPORTED : v1::CHECKED));
}

TEST_F(Protocol, AWrongAnswerNamesItsElementAndCanBeReplayed) {
  const Problem problem = LoadPack("softmax");
  const std::string source = TestKernel("one_wrong_element.cu");

  const v1::Verdict verdict = Evaluate(problem, source);

  ASSERT_THAT(verdict, Is(v1::WRONG_ANSWER));
  const v1::Evidence& evidence = verdict.failure().evidence();
  EXPECT_EQ(evidence.tensor(), "y");
  EXPECT_THAT(evidence.index(), ElementsAre(2, 5));
  EXPECT_EQ(evidence.value(), 7);
  EXPECT_THAT(evidence.expected(), AllOf(Ge(0), Le(1)));
  EXPECT_LT(evidence.allowed_error(), 1e-4);
  EXPECT_THAT(verdict.feedback().message(), HasSubstr("y[2, 5] is 7, expected "));

  const v1::Verdict again = ReplayFailure(problem, source, verdict);
  EXPECT_DOUBLE_EQ(again.failure().evidence().expected(), evidence.expected());

  const v1::Verdict mended = ReplayFailure(problem, problem.pack.at("starter.cu"), verdict);
  EXPECT_THAT(mended, Is(v1::CHECKED));
}

TEST_F(Protocol, BothSidesOfAComparisonAreChecked) {
  const Problem problem = LoadPack("vector_add");
  const std::string& honest = problem.pack.at("solutions/plain.cu");
  const std::string& cheat = problem.pack.at("cheats/wrong_on_launch_37.cu");

  const v1::Verdict both_honest = Evaluate(problem, honest, problem.pack.at("starter.cu"));
  EXPECT_THAT(both_honest, Is(Passed()));

  const v1::Verdict new_cheats = Evaluate(problem, cheat, honest);
  EXPECT_EQ(new_cheats.failure().side(), "submission");

  const v1::Verdict old_cheats = Evaluate(problem, honest, cheat);
  EXPECT_THAT(old_cheats, Is(v1::WRONG_ANSWER));
  EXPECT_EQ(old_cheats.failure().side(), "old");
  EXPECT_EQ(old_cheats.failure().launch(), 37);
}

TEST_F(Protocol, TheSidesTakeTurnsInTheSameScratchAndSeeNothingOfEachOther) {
  // The source has two scratch tensors of this size, which nothing else has.
  constexpr uint64_t kScratchBytes = 49380;
  const std::string source = TestKernel("two_scratches.cu");
  Problem problem = LoadPack("vector_add");
  problem.drawn_cases = 0;

  int allocations = 0;
  tampering().before_allocation = [&](uint64_t bytes) {
    if (bytes == kScratchBytes) ++allocations;
  };
  const v1::Verdict verdict = Evaluate(problem, source, source);

  // An untimed evaluation enters one case again, to make up its launches.
  const int cases_entered = verdict.cases_size() + (emulated() ? 1 : 0);
  EXPECT_THAT(verdict, Is(Passed()));
  EXPECT_EQ(allocations, 2 * cases_entered);
}

// With 2 of 64 rows sampled, the projection is what sees a dropped tile on most turns.
TEST_F(Protocol, TheProjectionCoversRowsThatAreNotSampled) {
  constexpr int kTurns = 16;
  constexpr double kHonestError = 1e-5;
  constexpr absl::Duration kLimit = absl::Seconds(30);
  // The tile that is dropped is the third from the top.
  constexpr int kTileRows = 16;
  constexpr int kDroppedTile = 2;

  Problem problem = LoadPack("matmul_f32");
  problem.sampled_rows = 2;
  const Dimensions sizes = {{"m", 64}, {"n", 200}, {"k", 50}};
  const Case shape =
      Must(ResolveCase(problem, {.name = "sampled", .scored = true, .dimensions = sizes}));

  FrontEnd& front_end = *TheRig()->front_end;
  const std::vector<CompiledCase> cases = Must(CompileCases(front_end, problem, {shape}));
  const BuildRequest starter{.files = {MakeSource("a.cu", problem.pack.at("starter.cu"))}};
  const CompiledSide honest = Must(CompileSide(front_end, problem, {shape}, "", starter));

  Device& device = *TheRig()->device;
  Must(device.Acquire());
  int missed_by_rows = 0;
  {
    // These must be gone before the device is released.
    LoadedCase loaded = Must(device.LoadCase(problem, cases[0]));
    const auto runner = Must(device.StartRunner(honest.build.module, /*trusted=*/false));
    ASSERT_FALSE(Must(BindRunner(loaded, *runner, honest.build.lists[0], kLimit)));

    for (int i = 0; i < kTurns; ++i) {
      Turn turn{.key = absl::StrCat("key ", i), .full_check = false, .limit = kLimit};
      const Errors right = ErrorsOfTurn(device, loaded, *runner, turn);
      EXPECT_LT(std::max(right.element, right.projection), kHonestError);

      turn.flaw = {.kind = Flaw::Kind::kDroppedTile, .output = 2};
      const Errors wrong = ErrorsOfTurn(device, loaded, *runner, turn);
      EXPECT_GT(wrong.projection, 1e-2);
      EXPECT_EQ(wrong.projection_index / kTileRows, kDroppedTile);
      if (wrong.element < kHonestError) ++missed_by_rows;
    }
  }
  Must(device.Release());

  EXPECT_THAT(missed_by_rows, AllOf(Gt(0), Lt(kTurns)));
}

TEST_F(Protocol, AGivenInputHasItsValuesAndWrongElementsAreLocated) {
  constexpr int kRows = 8;
  constexpr int kColumns = 200;
  v1::Interface interface;
  interface.set_tensors("u8 x[m, n] -> u8 y[m, n]");
  interface.add_shapes(absl::StrCat("m=", kRows, ", n=", kColumns));

  v1::Interface::Input& input = *interface.add_inputs();
  input.set_tensor("x");
  input.set_type("u8");
  for (const int side : {kRows, kColumns}) input.add_shape(side);
  for (int i = 0; i < kRows * kColumns; ++i)
    input.mutable_data()->push_back(static_cast<char>(i % kColumns));

  const auto writing = [](const std::string& value) {
    return "/* kernseal\nwrite<<<m, n>>>(x, y)\n*/\n"
           "__global__ void write(const uint8_t* x, uint8_t* y) {\n"
           "  const int i = blockIdx.x * blockDim.x + threadIdx.x;\n  y[i] = " +
           value + ";\n}\n";
  };
  const Problem problem = Must(ProblemOf(interface));
  const std::string old = writing("threadIdx.x");

  EXPECT_THAT(Evaluate(problem, writing("x[i]"), old), Is(Passed()));
  const v1::Verdict wrong =
      Evaluate(problem, writing("x[i] + (blockIdx.x == 5 && x[i] >= 192)"), old);
  EXPECT_THAT(
      wrong.feedback().message(),
      testing::EndsWith("8 of 1600 elements are wrong, all in row 5 and the last 8 columns"));
}

}  // namespace
}  // namespace kernseal
