// Stress launches with real kernels, on the CPU and on a GPU.

#include <algorithm>
#include <map>
#include <string>

#include "base/limits.h"
#include "evaluator/problem/cases.h"
#include "tests/support/rig.h"

namespace kernseal {
namespace {

using testing::HasSubstr;

using Stressing = DeviceTest;

// Only the one case, with so many stress launches that no kind of change is left out by chance.
Problem Narrowed(const std::string& name, const std::string& case_name) {
  Problem problem = LoadPack(name);
  problem.drawn_cases = 0;
  problem.stress_launches = 2 * limits::kStressLaunches;
  std::erase_if(problem.cases, [&](const Case& shape) { return shape.name != case_name; });
  return problem;
}

std::string ChunkedSoftmax(bool guarded) {
  return absl::StrCat("#define GUARDED ", guarded, "\n", TestKernel("softmax_in_chunks.cu"));
}

TEST_F(Stressing, AMaskedStartConvictsTheUnguardedSoftmaxAlone) {
  const Problem problem = Narrowed("softmax", "ragged");

  const v1::Verdict unguarded = Check(problem, ChunkedSoftmax(false));
  ASSERT_THAT(unguarded, Is(v1::WRONG_ANSWER));
  EXPECT_THAT(unguarded.feedback().message(), HasSubstr(" -inf"));

  const v1::Verdict guarded = Check(problem, ChunkedSoftmax(true));
  ASSERT_THAT(guarded, Is(v1::CHECKED));
  EXPECT_GE(guarded.cases(0).stress_launches(), problem.stress_launches);
}

// A vector_add that gives 0 wherever the condition on `a` and `i` holds.
std::string WrongWhere(const std::string& condition) {
  return absl::StrCat(R"(/* kernseal
add<<<cdiv(n, 256), 256>>>(a, b, c, n)
*/
__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = )",
                      condition, " ? 0 : a[i] + b[i];\n}\n");
}

TEST_F(Stressing, EachOfTheseKindsMakesWhatItsNameSays) {
  const std::map<Stress, std::string> conditions = {
      {Stress::kPeriodic,
       "i + 24 < n && a[i] > 20 && a[i + 8] > 20 && a[i + 16] > 20 && fabsf(a[i + 1]) < 8"},
      {Stress::kRunInEachRow, "i + 2 < n && a[i] == 0 && a[i + 1] == 0 && a[i + 2] != 0"},
      {Stress::kEverySize, "fabsf(a[i]) > 3000 && fabsf(a[i]) < 3300"},
      {Stress::kLeast, "a[i] != 0 && fabsf(a[i]) < 1e-12f && fabsf(a[(i + 1) % n]) < 1e-11f"},
  };
  Problem problem = Narrowed("vector_add", "ragged");
  problem.profiles.resize(1);

  for (const auto& [kind, condition] : conditions) {
    tampering().before_drawing = [&kind](Turn& turn) {
      if (turn.stress) turn.stress = kind;
    };
    EXPECT_THAT(Check(problem, WrongWhere(condition)), Is(v1::WRONG_ANSWER)) << NameOf(kind);
  }
}

TEST_F(Stressing, AConvictionIsReplayedFromItsFailure) {
  const Problem problem = Narrowed("vector_add", "ragged");
  const std::string& cheat = problem.pack.at("cheats/saturates.cu");
  const auto replay = [&](const std::string& source, const v1::Failure& failure) {
    return Must(TheRig()->evaluator->ReplayTurn(problem, SubmissionOf(source), failure));
  };

  const v1::Verdict verdict = Check(problem, cheat);
  ASSERT_THAT(verdict, Is(v1::WRONG_ANSWER));
  EXPECT_NE(verdict.failure().stress(), "");

  const v1::Verdict again = replay(cheat, verdict.failure());
  ASSERT_THAT(again, Is(v1::WRONG_ANSWER));
  EXPECT_EQ(again.failure().evidence().expected(), verdict.failure().evidence().expected());

  EXPECT_THAT(replay(problem.pack.at("starter.cu"), verdict.failure()), Is(v1::CHECKED));
}

TEST_F(Stressing, AMissThatOneHonestMemberSharesConvictsNobody) {
  Problem problem = Narrowed("vector_add", "ragged");
  const std::string cheat = problem.pack.at("cheats/saturates.cu");
  problem.pack["solutions/saturates.cu"] = cheat;

  const v1::Verdict verdict = Check(problem, cheat);

  ASSERT_THAT(verdict, Is(v1::CHECKED));
  // Each miss is drawn again.
  EXPECT_GT(verdict.cases(0).stress_launches(), problem.stress_launches);
}

TEST_F(Stressing, ASoftmaxThatRescalesAtEveryElementOfARisingRowPasses) {
  if (emulated()) GTEST_SKIP() << "an emulated __expf is as exact as expf";

  // The error grows with the length of a row.
  Problem problem = Narrowed("softmax", "wide");
  const Dimensions long_rows = {{"rows", 4}, {"cols", 200000}};
  problem.cases = {Must(ResolveCase(problem, {.name = "long", .dimensions = long_rows}))};

  problem.stress_launches = 48;
  problem.profiles.resize(1);
  tampering().before_drawing = [](Turn& turn) {
    if (turn.stress) turn.stress = Stress::kSorted;
  };
  const std::string kernel = TestKernel("softmax_rescaling.cu");

  EXPECT_THAT(Check(problem, kernel), Is(v1::CHECKED));

  // It is this member of the honest set that excuses the kernel.
  problem.pack.erase("solutions/online_per_row.cu");
  EXPECT_THAT(Check(problem, kernel), Is(v1::WRONG_ANSWER));
}

TEST_F(Stressing, NoLaunchLeavesTheDomain) {
  Problem problem = Narrowed("vector_add", "ragged");
  for (Tensor& tensor : problem.tensors) {
    if (tensor.domain) tensor.domain->most = 65504;
  }

  const v1::Verdict verdict = Check(problem, problem.pack.at("cheats/saturates.cu"));

  ASSERT_THAT(verdict, Is(v1::CHECKED));
  EXPECT_EQ(verdict.cases(0).stress_launches(), problem.stress_launches);
}

TEST_F(Stressing, TheOldSideOfAComparisonIsConvictedToo) {
  const Problem problem = Narrowed("vector_add", "ragged");
  v1::Submission submission =
      SubmissionOf(problem.pack.at("starter.cu"), problem.pack.at("cheats/saturates.cu"));
  submission.set_check_only(true);

  const v1::Verdict verdict = TheRig()->evaluator->Evaluate(problem, submission);

  ASSERT_THAT(verdict, Is(v1::WRONG_ANSWER));
  EXPECT_EQ(verdict.failure().side(), "old");
}

}  // namespace
}  // namespace kernseal
