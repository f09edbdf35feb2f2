// The front end as a GPU worker has it, which needs no GPU.

#include "evaluator/frontend/registry.h"
#include "evaluator/launch/scopes.h"
#include "tests/support/rig.h"

namespace kernseal {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Not;

FrontEndSetting SettingFor(const std::string& architecture) {
  wire::Target target;
  target.set_architecture(architecture);
  target.set_sm_count(100);
  target.set_max_scratch_bytes(1 << 30);

  const auto sandbox = Must(sandbox::Sandbox::Strongest(Installation::OfThisProgram(), {}, false));
  return {sandbox, Must(FindToolkit()), target};
}

class Compiling : public testing::Test {
 protected:
  Build Compile(const std::string& source, size_t shape = 0,
                Origin origin = Origin::kSubmitted) const {
    const wire::Scope scope = SubmissionScope(sum_, sum_.cases[shape]);
    return Must(front_end_->Compile({{MakeSource("kernel.cu", source)}, {scope}, origin}));
  }

  // Compiles variations of the source until one uses a precompiled header, which is made meanwhile.
  Build CompileUntilPrecompiled(const std::string& source) const {
    Build build;
    for (int i = 0; i < 20; ++i) {
      build = Compile(absl::StrCat(source, "// ", i, "\n"));
      if (std::ranges::count(build.module->options(), "--use-pch") > 0) break;
    }
    return build;
  }

  const Problem sum_ = LoadPack("reduce_sum");
  std::unique_ptr<FrontEnd> front_end_ = Must(MakeFrontEnd(SettingFor("sm_90a")));
};

TEST_F(Compiling, ABinaryIsCachedByContentButNeverOneForHiddenCases) {
  const std::string source =
      "/* kernseal k<n><<<1, 1>>>(out) */\n"
      "template <int kN> __global__ void k(float* out) { *out = kN; }\n";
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

  const Build warm = CompileUntilPrecompiled(source);
  EXPECT_THAT(warm.module->options(), Contains("--use-pch"));
  EXPECT_EQ(warm.module->log(), "");
  EXPECT_EQ(warm.lists[0].SerializeAsString(), cold.lists[0].SerializeAsString());

  const Build broken = Compile(source + "int x = missing;\n");
  ASSERT_TRUE(broken.refusal);
  EXPECT_EQ(broken.refusal->line(), std::ranges::count(source, '\n') + 1);
}

// The operator's folders have a header that gives a number, which the kernels below store.
class OperatorsHeaders : public Compiling {
 protected:
  static constexpr char kKernel[] =
      "__global__ void k(float* out) { *reinterpret_cast<int*>(out) = kNumber; }\n";
  static constexpr char kPlan[] = "/* kernseal k<<<1, 1>>>(out) */\n";
  static constexpr char kInclude[] = "#include <library/number.h>\n";

  void WriteHeader(const std::string& folder, int number) const {
    const fs::path library = root_.path() / folder / "library";
    fs::create_directories(library);
    Must(WriteFile(library / "number.h", absl::StrCat("constexpr int kNumber = ", number, ";\n")));
  }

  // As a new worker would, with the same state folder.
  void StartWorker(const std::string& header_folder) {
    FrontEndSetting setting = SettingFor("sm_90a");
    setting.cache_folder = root_.path() / "cache";
    setting.header_folders = {root_.path() / header_folder};

    front_end_.reset();
    front_end_ = Must(MakeFrontEnd(setting));
  }

  const TemporaryFolder root_ = Must(TemporaryFolder::Create());
};

TEST_F(OperatorsHeaders, AWorkerWithOtherHeadersDoesNotGetAnEarlierOnesBinary) {
  const std::string source = absl::StrCat(kInclude, kPlan, kKernel);
  WriteHeader("first", 111111);
  WriteHeader("second", 222222);

  StartWorker("first");
  const Build first = Compile(source, 0, Origin::kTrusted);
  EXPECT_THAT(first.module->ptx(), HasSubstr("111111"));

  StartWorker("second");
  EXPECT_THAT(Compile(source, 0, Origin::kTrusted).module->ptx(), HasSubstr("222222"));

  // A module that came from the cache still has the time that it first took.
  StartWorker("first");
  EXPECT_EQ(Compile(source, 0, Origin::kTrusted).module->compile_seconds(),
            first.module->compile_seconds());
}

TEST_F(OperatorsHeaders, AnEditedHeaderTakesEffectForPlansAndLaunchers) {
  const std::string launcher =
      "void solution(const float* x, float* out, int n) { k<<<1, 1>>>(out); }\n";
  WriteHeader("headers", 111111);
  StartWorker("headers");

  for (const std::string& source :
       {absl::StrCat(kInclude, kPlan, kKernel), absl::StrCat(kInclude, kKernel, launcher)}) {
    WriteHeader("headers", 111111);
    EXPECT_THAT(Compile(source).module->ptx(), HasSubstr("111111"));

    WriteHeader("headers", 222222);
    EXPECT_THAT(Compile(source).module->ptx(), HasSubstr("222222"));
  }
}

TEST_F(OperatorsHeaders, NoSpareCompilerOutlivesTheirFolder) {
  const std::string source = absl::StrCat(kInclude, kPlan, kKernel);
  WriteHeader("headers", 111111);
  StartWorker("headers");
  ASSERT_THAT(Compile(source).module->ptx(), HasSubstr("111111"));

  fs::rename(root_.path() / "headers", root_.path() / "old");
  WriteHeader("headers", 222222);

  EXPECT_THAT(Compile(source).module->ptx(), HasSubstr("222222"));
}

TEST_F(OperatorsHeaders, NoPrecompiledHeaderOutlivesAnEdit) {
  const std::string source =
      absl::StrCat("#include <cuda/std/cstdint>\n", kInclude, kPlan, kKernel);
  WriteHeader("headers", 111111);
  StartWorker("headers");
  ASSERT_THAT(CompileUntilPrecompiled(source).module->options(), Contains("--use-pch"));

  WriteHeader("headers", 222222);

  EXPECT_THAT(Compile(source).module->ptx(), HasSubstr("222222"));
}

}  // namespace
}  // namespace kernseal
