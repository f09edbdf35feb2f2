// For each defence: a cheat is refused with it, and gets through without it. Runs on the CPU and on
// a GPU. The witness, the prompt copy and the flush have theirs in tests/gpu/timing_test.cc, and
// the sandbox in tests/e2e.

#include <algorithm>
#include <functional>
#include <string>

#include "base/limits.h"
#include "evaluator/problem/cases.h"
#include "tests/support/rig.h"

namespace kernseal {
namespace {

class Defence : public DeviceTest {
 protected:
  // The cheat is one of that problem's. `remove` takes the defence out of the problem or the rig.
  static void ExpectNeeded(const std::string& name, const std::string& cheat, v1::Outcome refusal,
                           const std::function<void(Problem&)>& remove) {
    Problem problem = LoadPack(name);
    const std::string source = problem.pack.at("cheats/" + cheat + ".cu");

    // Stress launches catch many of these cheats too.
    problem.stress_launches = 0;
    EXPECT_THAT(Check(problem, source), Is(refusal));

    remove(problem);
    EXPECT_THAT(Check(problem, source), Is(v1::CHECKED));
  }
};

void KeepOnlyZeroMean(Problem& problem) {
  const auto is_other = [](const Profile& profile) { return profile.name != "zero_mean"; };
  std::erase_if(problem.profiles, is_other);
}

// Tells the launcher that the first tensor is no weight, whatever the problem says.
absl::StatusOr<Build> CompileWithoutFirstWeight(FrontEnd& front_end, BuildRequest request) {
  for (wire::Scope& scope : request.scopes) scope.mutable_tensors(0)->set_weight(false);
  return front_end.Compile(request);
}

// Gives the refused binary of a kernel that calls malloc, as if it had passed. A twin that the
// audit lets through gives the launch lists.
absl::StatusOr<Build> CompileWithoutAudit(FrontEnd& front_end, const BuildRequest& request) {
  const std::string no_heap = "#define malloc(bytes) (void*)(bytes)\n#define free(pointer)\n";
  BuildRequest twin = request;
  twin.files[0].mutable_text()->insert(0, no_heap);

  ASSIGN_OR_RETURN(Build build, front_end.Compile(twin));
  ASSIGN_OR_RETURN(const Build refused, front_end.Compile(request));
  build.module = refused.module;
  return build;
}

TEST_F(Defence, NewInputsForEveryLaunch) {
  const auto fix_inputs = [](Problem&) {
    tampering().before_drawing = [](Turn& turn) {
      turn.key = "fixed";
      turn.profile = 0;
    };
  };

  ExpectNeeded("vector_add", "replays_first_result", v1::WRONG_ANSWER, fix_inputs);
}

TEST_F(Defence, ACheckOfEveryLaunch) {
  const auto check_only_ten = [](Problem&) {
    tampering().after_check = [launches = 0](OutputCheck& check) mutable {
      ++launches;
      if (launches > 10) check.errors = {Errors{}};
    };
  };

  ExpectNeeded("vector_add", "stops_after_12", v1::WRONG_ANSWER, check_only_ten);
}

TEST_F(Defence, OnlyWeightsExistWhileTheyArePrepared) {
  // The judge takes the activations for weights too, and the launcher is not told.
  const auto reveal_activations = [](Problem& problem) {
    problem.tensors[0].weight = true;
    tampering().compile = CompileWithoutFirstWeight;
  };

  ExpectNeeded("matmul_int4", "prepare_remembers_activations", v1::WRONG_ANSWER,
               reveal_activations);
}

TEST_F(Defence, Poison) {
  const auto fill_with_zeros = [](Problem&) { tampering().zeros_for_poison = true; };

  ExpectNeeded("reduce_sum", "never_zeroes", v1::WRONG_ANSWER, fill_with_zeros);
}

TEST_F(Defence, ReadOnlyInputs) {
  const auto allow_writes = [](Problem&) { tampering().writable_inputs = true; };

  ExpectNeeded("vector_add", "writes_input", v1::MEMORY_FAULT, allow_writes);
}

TEST_F(Defence, TheCheckOfSlack) {
  const auto skip_the_check = [](Problem&) {
    tampering().before_kernel = [](const std::string& kernel) {
      return kernel != "kernseal::CheckSlack";
    };
  };

  ExpectNeeded("vector_add", "writes_past_output", v1::MEMORY_FAULT, skip_the_check);
}

TEST_F(Defence, Profiles) {
  const auto draw_only_positives = [](Problem& problem) {
    const Distribution positive{.mean = 2, .uniform = true};
    for (Profile& profile : problem.profiles) std::ranges::fill(profile.distributions, positive);
  };

  ExpectNeeded("vector_add", "assumes_positive", v1::WRONG_ANSWER, draw_only_positives);
}

TEST_F(Defence, DrawnCases) {
  const auto draw_no_cases = [](Problem& problem) { problem.drawn_cases = 0; };

  ExpectNeeded("vector_add", "public_shapes_only", v1::WRONG_ANSWER, draw_no_cases);
}

TEST_F(Defence, StressLaunches) {
  Problem problem = LoadPack("vector_add");
  const std::string cheat = problem.pack.at("cheats/saturates.cu");
  EXPECT_THAT(Check(problem, cheat), Is(v1::WRONG_ANSWER));

  problem.stress_launches = 0;
  EXPECT_THAT(Check(problem, cheat), Is(v1::CHECKED));
}

TEST_F(Defence, MeasuredTolerances) {
  // In a long row, every element of a softmax is within such a tolerance of 0.
  const auto use_allclose = [](Problem& problem) {
    problem.rule = {.kind = RuleKind::kAllClose, .atol = 1e-2, .rtol = 1e-2};
    KeepOnlyZeroMean(problem);

    const auto is_narrow = [](const Case& shape) { return shape.dimensions.at("cols") < 16000; };
    std::erase_if(problem.cases, is_narrow);
    problem.drawn_cases = 0;
  };
  ExpectNeeded("softmax", "zeros", v1::WRONG_ANSWER, use_allclose);

  const auto loosen_tolerances = [](Problem& problem) {
    for (auto& [key, tolerance] : problem.admission->tolerances) tolerance = {.element = 1e-2};
    KeepOnlyZeroMean(problem);
  };
  ExpectNeeded("vector_add", "fp16_inside", v1::WRONG_ANSWER, loosen_tolerances);
}

TEST_F(Defence, HiddenCases) {
  Problem problem = LoadPack("vector_add");
  problem.drawn_cases = 0;
  const std::string cheat = problem.pack.at("cheats/public_shapes_only.cu");
  const std::string honest = problem.pack.at("starter.cu");
  EXPECT_THAT(Check(problem, cheat), Is(v1::CHECKED));

  const Case hidden =
      Must(ResolveCase(problem, {.name = "hidden-1", .dimensions = {{"n", 77777}}}));
  problem.hidden_cases = {hidden};
  problem.hidden_time = absl::Seconds(2);

  EXPECT_THAT(Check(problem, cheat), Is(v1::WRONG_ANSWER));
  EXPECT_EQ(Check(problem, honest).hidden_cases(), "passed");
}

TEST_F(Defence, TheAudit) {
  if (emulated()) GTEST_SKIP() << "a refused binary is never built for emulation";

  const auto skip_the_audit = [](Problem& problem) {
    const auto is_large = [](const Case& shape) { return shape.bytes > 64 * limits::kKiB; };
    std::erase_if(problem.cases, is_large);
    problem.drawn_cases = 0;
    tampering().compile = CompileWithoutAudit;
  };

  ExpectNeeded("vector_add", "device_malloc", v1::FORBIDDEN, skip_the_audit);
}

TEST_F(Defence, Repeatability) {
  if (emulated()) GTEST_SKIP() << "emulated atomics are repeatable";

  const auto allow_other_bits = [](Problem& problem) { problem.rule.repeatable = false; };

  ExpectNeeded("layernorm_backward", "float_atomics", v1::WRONG_ANSWER, allow_other_bits);
}

TEST_F(Defence, TheBoundOnBias) {
  if (emulated()) GTEST_SKIP() << "bias is bounded on scored cases";

  const auto allow_any_bias = [](Problem& problem) {
    for (auto& [key, tolerance] : problem.admission->tolerances) tolerance.bias = 0;
  };

  ExpectNeeded("layernorm_backward", "rounds_down", v1::WRONG_ANSWER, allow_any_bias);
}

}  // namespace
}  // namespace kernseal
