// The front end as a GPU worker has it, which needs no GPU.

#include "evaluator/device/gpu_survey.h"
#include "evaluator/frontend/registry.h"
#include "evaluator/launch/scopes.h"
#include "tests/support/rig.h"

namespace kernseal {
namespace {

using testing::Contains;
using testing::Not;

class Compiling : public testing::Test {
 protected:
  static std::unique_ptr<FrontEnd> For(const std::string& architecture) {
    wire::Target target;
    target.set_architecture(architecture);
    target.set_sm_count(100);
    target.set_max_scratch_bytes(1 << 30);
    const auto sandbox =
        Must(sandbox::Sandbox::Strongest(Installation::OfThisProgram(), {}, false));
    return Must(MakeFrontEnd({sandbox, Must(FindToolkit()), target}));
  }

  Build Compile(const std::string& source, size_t shape = 0,
                Origin origin = Origin::kSubmitted) const {
    return Must(front_end_->Compile(
        {{MakeSource("kernel.cu", source)}, {SubmissionScope(sum_, sum_.cases[shape])}, origin}));
  }

  const Problem sum_ = LoadPack("reduce_sum");
  const std::unique_ptr<FrontEnd> front_end_ = For("sm_90a");
};

TEST_F(Compiling, ABinaryIsCachedByContentButNeverOneForHiddenCases) {
  const std::string source =
      "/* kernseal k<n><<<1, 1>>>(out) */ template <int kN> __global__ void k(float* out) { *out = "
      "kN; }\n";
  const Build first = Compile(source);
  EXPECT_EQ(Compile(source).module, first.module);
  EXPECT_NE(Compile(source + "\n").module, first.module);
  EXPECT_EQ(Compile(source, 1, Origin::kSubmittedForHiddenCases).module->kernels_size(), 2);
  EXPECT_EQ(Compile(source).module, first.module);
}

TEST_F(Compiling, HeavyHeadersArePrecompiledForLaterSources) {
  const std::string source = TestKernel("heavy_headers.cu");
  const Build cold = Compile(source);
  ASSERT_FALSE(cold.refusal) << cold.refusal->message();
  EXPECT_THAT(cold.module->options(), Not(Contains("--use-pch")));
  Build warm = cold;
  for (int i = 0; i < 20 && warm.module->options_size() == cold.module->options_size(); ++i)
    warm = Compile(absl::StrCat(source, "// ", i, "\n"));
  EXPECT_THAT(warm.module->options(), Contains("--use-pch"));
  EXPECT_EQ(warm.module->log(), "");
  EXPECT_EQ(warm.lists[0].SerializeAsString(), cold.lists[0].SerializeAsString());
  const Build broken = Compile(source + "int x = missing;\n");
  ASSERT_TRUE(broken.refusal);
  EXPECT_EQ(broken.refusal->line(), std::ranges::count(source, '\n') + 1);
}

TEST_F(Compiling, TheJudgesKernelsAreTiedToNoArchitecture) {
  const Installation installation = Installation::OfThisProgram();
  for (const char* architecture : {"sm_75", "sm_80", "sm_89", "sm_100a", "sm_120a"}) {
    const std::unique_ptr<FrontEnd> front_end = For(architecture);
    EXPECT_EQ(CompileOwnKernels(*front_end, installation, "gpu.cu", GpuKernelNames()).status(),
              absl::OkStatus())
        << architecture;
    EXPECT_EQ(CompileJudgeKernels(*front_end, installation).status(), absl::OkStatus())
        << architecture;
  }
}

}  // namespace
}  // namespace kernseal
