// All of kernseal's own device code compiles, and passes the audit, for each generation of GPU.

#include "evaluator/device/gpu_survey.h"
#include "evaluator/judge/compile.h"
#include "evaluator/launch/nominal_target.h"
#include "evaluator/problem/architecture.h"
#include "evaluator/problem/cases.h"
#include "evaluator/problem/catalogue.h"
#include "evaluator/problem/sample.h"
#include "tests/support/rig.h"

namespace kernseal {
namespace {

class EachArchitecture : public testing::TestWithParam<int> {
 protected:
  static void SetUpTestSuite() {
    const fs::path build = Installation::OfThisProgram().root();
    const EvaluatorOptions options{.cache_folder = build / "test-cache",
                                   .python = build.parent_path() / ".deps/triton/bin/python"};
    make_front_end_ = Must(OpenParts(options)).make_front_end;
  }

  // Empty if it builds.
  std::string RefusalOf(const Problem& problem, const std::vector<Case>& cases,
                        const Sample& sample) {
    const BuildRequest request{.files = {MakeSource(sample.path, sample.source)},
                               .origin = Origin::kTrusted};
    const Build build = Must(CompileSide(*front_end_, problem, cases, "sample", request)).build;
    return build.refusal ? build.refusal->message() : "";
  }

  void ExpectToBuild(const Problem& problem) {
    Random unused("");
    const std::vector<Case> cases = CasesToRun(problem, /*drawn=*/0, /*emulated=*/false, unused);
    EXPECT_EQ(CompileCases(*front_end_, problem, cases).status(), absl::OkStatus());
    EXPECT_EQ(CompileBaseline(*front_end_, problem, cases).status(), absl::OkStatus());

    for (const Sample& sample : Must(HonestSamples(problem))) {
      if (!Meets(target_.architecture(), sample.needs)) continue;
      EXPECT_EQ(RefusalOf(problem, cases, sample), "") << sample.path;
    }
  }

  static inline FrontEndMaker make_front_end_;
  const wire::Target target_ = NominalTarget(GetParam());
  const std::unique_ptr<FrontEnd> front_end_ = Must(make_front_end_(target_));
};

TEST_P(EachArchitecture, BuildsTheJudgesKernels) {
  const Installation installation = Installation::OfThisProgram();
  const auto compile = [&](const std::string& file, std::vector<std::string> kernels) {
    return CompileOwnKernels(*front_end_, installation, file, std::move(kernels)).status();
  };

  EXPECT_EQ(CompileJudgeKernels(*front_end_, installation).status(), absl::OkStatus());
  EXPECT_EQ(compile("gpu.cu", GpuKernelNames()), absl::OkStatus());
  EXPECT_EQ(compile("clock.cu", {"Stamp", "Publish"}), absl::OkStatus());
}

TEST_P(EachArchitecture, BuildsEveryPackThatItMeetsTheNeedOf) {
  const fs::path shipped = Installation::OfThisProgram().Data("kernels");
  const Catalogue catalogue = Must(Catalogue::Load({shipped}));

  for (const auto& [name, loaded] : catalogue.problems()) {
    SCOPED_TRACE(name);
    const Problem problem = Must(loaded);
    if (Meets(target_.architecture(), problem.needs)) ExpectToBuild(problem);
  }
}

INSTANTIATE_TEST_SUITE_P(All, EachArchitecture, testing::ValuesIn(kCapabilities),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace kernseal
