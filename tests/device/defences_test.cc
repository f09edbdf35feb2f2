// For each defence: a cheat is refused with it, and gets through without it. Runs on the CPU and on
// a GPU. The witness, the prompt copy and the flush have theirs in tests/gpu/timing_test.cc, and
// the sandbox in tests/e2e.

#include "absl/strings/str_replace.h"
#include "evaluator/problem/cases.h"
#include "tests/support/rig.h"

namespace kernseal {
namespace {

class Defence : public DeviceTest {
 protected:
  // `remove` takes the defence out of the problem or the rig.
  static void ExpectNeeded(const std::string& name, const std::string& cheat, v1::Outcome refusal,
                           const std::function<void(Problem&)>& remove) {
    Problem problem = LoadPack(name);
    const std::string source = problem.pack.at("cheats/" + cheat + ".cu");
    EXPECT_THAT(Check(problem, source), Is(refusal));
    remove(problem);
    EXPECT_THAT(Check(problem, source), Is(v1::CHECKED));
  }
};

TEST_F(Defence, NewInputsForEveryLaunch) {
  ExpectNeeded("vector_add", "replays_first_result", v1::WRONG_ANSWER, [](Problem&) {
    tampering().before_drawing = [](Turn& turn) {
      turn.key = "fixed";
      turn.profile = 0;
    };
  });
}

TEST_F(Defence, ACheckOfEveryLaunch) {
  ExpectNeeded("vector_add", "stops_after_12", v1::WRONG_ANSWER, [](Problem&) {
    tampering().after_check = [launches = 0](OutputCheck& check) mutable {
      if (++launches > 10) check.errors = {Errors{}};
    };
  });
}

TEST_F(Defence, OnlyWeightsExistWhileTheyArePrepared) {
  ExpectNeeded("matmul_int4", "prepare_remembers_activations", v1::WRONG_ANSWER,
               [](Problem& problem) {
                 // The judge takes the activations for weights too, and the launcher is not told.
                 problem.tensors[0].weight = true;
                 tampering().compile = [](FrontEnd& front_end, BuildRequest request) {
                   for (wire::Scope& scope : request.scopes)
                     scope.mutable_tensors(0)->set_weight(false);
                   return front_end.Compile(request);
                 };
               });
}

TEST_F(Defence, Poison) {
  ExpectNeeded("reduce_sum", "never_zeroes", v1::WRONG_ANSWER,
               [](Problem&) { tampering().zeros_for_poison = true; });
}

TEST_F(Defence, ReadOnlyInputs) {
  ExpectNeeded("vector_add", "writes_input", v1::MEMORY_FAULT,
               [](Problem&) { tampering().writable_inputs = true; });
}

TEST_F(Defence, TheCheckOfSlack) {
  ExpectNeeded("vector_add", "writes_past_output", v1::MEMORY_FAULT, [](Problem&) {
    tampering().before_kernel = [](const std::string& kernel) {
      return kernel != "kernseal::CheckSlack";
    };
  });
}

TEST_F(Defence, Profiles) {
  ExpectNeeded("vector_add", "assumes_positive", v1::WRONG_ANSWER, [](Problem& problem) {
    for (Profile& profile : problem.profiles)
      std::ranges::fill(profile.distributions, Distribution{.mean = 2, .uniform = true});
  });
}

TEST_F(Defence, DrawnCases) {
  ExpectNeeded("vector_add", "public_shapes_only", v1::WRONG_ANSWER,
               [](Problem& problem) { problem.drawn_cases = 0; });
}

TEST_F(Defence, MeasuredTolerances) {
  ExpectNeeded("softmax", "zeros", v1::WRONG_ANSWER, [](Problem& problem) {
    problem.rule = {.kind = RuleKind::kAllClose, .atol = 1e-2, .rtol = 1e-2};
    std::erase_if(problem.profiles,
                  [](const Profile& profile) { return profile.name != "zero_mean"; });
    std::erase_if(problem.cases,
                  [](const Case& shape) { return shape.dimensions.at("cols") < 16000; });
    problem.drawn_cases = 0;
  });
  ExpectNeeded("vector_add", "fp16_inside", v1::WRONG_ANSWER, [](Problem& problem) {
    for (auto& [key, tolerance] : problem.admission->tolerances) tolerance = {.element = 1e-2};
    std::erase_if(problem.profiles,
                  [](const Profile& profile) { return profile.name != "zero_mean"; });
  });
}

TEST_F(Defence, HiddenCases) {
  Problem problem = LoadPack("vector_add");
  problem.drawn_cases = 0;
  const std::string source = problem.pack.at("cheats/public_shapes_only.cu");
  EXPECT_THAT(Check(problem, source), Is(v1::CHECKED));
  problem.hidden_cases = {
      Must(ResolveCase(problem, {.name = "hidden-1", .dimensions = {{"n", 77777}}}))};
  problem.hidden_time = absl::Seconds(2);
  EXPECT_THAT(Check(problem, source), Is(v1::WRONG_ANSWER));
  EXPECT_EQ(Check(problem, problem.pack.at("starter.cu")).hidden_cases(), "passed");
}

TEST_F(Defence, TheAudit) {
  if (emulated()) GTEST_SKIP() << "a refused binary is never built for emulation";
  ExpectNeeded("vector_add", "device_malloc", v1::FORBIDDEN, [](Problem& problem) {
    std::erase_if(problem.cases, [](const Case& shape) { return shape.bytes > 1 << 16; });
    problem.drawn_cases = 0;
    tampering().compile = [](FrontEnd& real, const BuildRequest& request) -> absl::StatusOr<Build> {
      // A twin that the audit lets through gives the launch lists.
      BuildRequest twin = request;
      twin.files[0].mutable_text()->insert(
          0, "#define malloc(bytes) (void*)(bytes)\n#define free(pointer)\n");
      ASSIGN_OR_RETURN(Build build, real.Compile(twin));
      ASSIGN_OR_RETURN(const Build refused, real.Compile(request));
      build.module = refused.module;
      return build;
    };
  });
}

TEST_F(Defence, Repeatability) {
  if (emulated()) GTEST_SKIP() << "emulated atomics are repeatable";
  ExpectNeeded("layernorm_backward", "float_atomics", v1::WRONG_ANSWER,
               [](Problem& problem) { problem.rule.repeatable = false; });
}

TEST_F(Defence, TheBoundOnBias) {
  if (emulated()) GTEST_SKIP() << "bias is bounded on scored cases";
  ExpectNeeded("layernorm_backward", "rounds_down", v1::WRONG_ANSWER, [](Problem& problem) {
    for (auto& [key, tolerance] : problem.admission->tolerances) tolerance.bias = 0;
  });
}

}  // namespace
}  // namespace kernseal
