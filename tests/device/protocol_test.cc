// Turns with real kernels, on the CPU and on a GPU.

#include "evaluator/judge/protocol.h"

#include "evaluator/problem/cases.h"
#include "tests/support/rig.h"

namespace kernseal {
namespace {

using testing::HasSubstr;

using Protocol = DeviceTest;

TEST_F(Protocol, ANeverRunPlanOfDemandingKernelsPasses) {
  const v1::Verdict verdict = Evaluate(LoadPack("vector_add"), TestKernel("demanding.cu"));
  EXPECT_THAT(verdict, Is(Passed()));
  EXPECT_THAT(verdict.feedback().output(), HasSubstr("one element"));
}

TEST_F(Protocol, ABarrierAcrossBlocksPassesOrIsBeyondEmulation) {
  EXPECT_THAT(Check(LoadPack("vector_add"), TestKernel("grid_barrier.cu")),
              Is(emulated() ? v1::UNSUPPORTED : v1::CHECKED));
}

TEST_F(Protocol, AWrongAnswerNamesItsElementAndCanBeReplayed) {
  const Problem problem = LoadPack("softmax");
  const std::string source = TestKernel("one_wrong_element.cu");
  const v1::Verdict verdict = Evaluate(problem, source);
  ASSERT_THAT(verdict, Is(v1::WRONG_ANSWER));
  const v1::Evidence& evidence = verdict.failure().evidence();
  EXPECT_EQ(evidence.tensor(), "y");
  EXPECT_THAT(evidence.index(), testing::ElementsAre(2, 5));
  EXPECT_EQ(evidence.value(), 7);
  EXPECT_THAT(evidence.expected(), testing::AllOf(testing::Ge(0), testing::Le(1)));
  EXPECT_LT(evidence.allowed_error(), 1e-4);
  EXPECT_THAT(verdict.feedback().message(), HasSubstr("y[2, 5] is 7, expected "));

  const v1::Verdict again =
      Must(TheRig()->evaluator->ReplayTurn(problem, SubmissionOf(source), verdict.failure()));
  EXPECT_DOUBLE_EQ(again.failure().evidence().expected(), evidence.expected());
  EXPECT_THAT(Must(TheRig()->evaluator->ReplayTurn(
                  problem, SubmissionOf(problem.pack.at("starter.cu")), verdict.failure())),
              Is(v1::CHECKED));
}

TEST_F(Protocol, BothSidesOfAComparisonAreChecked) {
  const Problem problem = LoadPack("vector_add");
  const std::string& honest = problem.pack.at("solutions/plain.cu");
  const std::string& cheat = problem.pack.at("cheats/wrong_on_launch_37.cu");
  EXPECT_THAT(Evaluate(problem, honest, problem.pack.at("starter.cu")), Is(Passed()));
  EXPECT_EQ(Evaluate(problem, cheat, honest).failure().side(), "submission");
  const v1::Verdict verdict = Evaluate(problem, honest, cheat);
  EXPECT_THAT(verdict, Is(v1::WRONG_ANSWER));
  EXPECT_EQ(verdict.failure().side(), "old");
  EXPECT_EQ(verdict.failure().launch(), 37);
}

TEST_F(Protocol, TheSidesTakeTurnsInTheSameScratchAndSeeNothingOfEachOther) {
  int allocations = 0;
  tampering().before_allocation = [&](uint64_t bytes) { allocations += bytes == 49380 ? 1 : 0; };
  const std::string source = TestKernel("two_scratches.cu");
  Problem problem = LoadPack("vector_add");
  problem.drawn_cases = 0;
  const v1::Verdict verdict = Evaluate(problem, source, source);
  EXPECT_THAT(verdict, Is(Passed()));
  // An untimed evaluation enters one case again, to make up its launches.
  EXPECT_EQ(allocations, 2 * (verdict.cases_size() + (emulated() ? 1 : 0)));
}

// With 2 of 64 rows sampled, the projection is what sees a dropped tile on most turns.
TEST_F(Protocol, TheProjectionCoversRowsThatAreNotSampled) {
  Problem problem = LoadPack("matmul_f32");
  problem.sampled_rows = 2;
  const Case shape = Must(ResolveCase(
      problem,
      {.name = "sampled", .scored = true, .dimensions = {{"m", 64}, {"n", 200}, {"k", 50}}}));
  std::vector<CompiledCase> cases = Must(CompileCases(*TheRig()->front_end, problem, {shape}));
  const CompiledSide honest =
      Must(CompileSide(*TheRig()->front_end, problem, {shape}, "",
                       {.files = {MakeSource("a.cu", problem.pack.at("starter.cu"))}}));
  Device& device = *TheRig()->device;
  Must(device.Acquire());
  int missed_by_rows = 0;
  {
    LoadedCase loaded = Must(device.LoadCase(problem, cases[0]));
    const auto runner = Must(device.StartRunner(honest.build.module, false));
    ASSERT_FALSE(Must(BindRunner(loaded, *runner, honest.build.lists[0], absl::Seconds(30))));
    for (int i = 0; i < 16; ++i) {
      Turn turn{.key = absl::StrCat("key ", i), .full_check = false, .limit = absl::Seconds(30)};
      const Errors right = Must(PlayTurn(device, loaded, *runner, nullptr, turn)).check.errors[0];
      EXPECT_LT(std::max(right.element, right.projection), 1e-5);
      turn.flaw = {.kind = Flaw::Kind::kDroppedTile, .output = 2};
      const Errors wrong = Must(PlayTurn(device, loaded, *runner, nullptr, turn)).check.errors[0];
      EXPECT_GT(wrong.projection, 1e-2);
      EXPECT_EQ(wrong.projection_index / 16, 2);
      missed_by_rows += wrong.element < 1e-5 ? 1 : 0;
    }
  }
  Must(device.Release());
  EXPECT_THAT(missed_by_rows, testing::AllOf(testing::Gt(0), testing::Lt(16)));
}

}  // namespace
}  // namespace kernseal
