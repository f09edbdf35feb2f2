// The judge's own kernels, against the toolkit's conversions and against statistics. On the CPU and
// on a GPU.

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "tests/support/rig.h"
#include "tests/support/small_pack.h"

namespace kernseal {
namespace {

class Numbers : public DeviceTest {
 protected:
  // A problem with one small case, one profile and the exact rule, whose reference is
  // tests/kernels/convert.cu's.
  static Problem Converting(const std::string& input, const std::string& output,
                            const std::string& profile) {
    Pack pack = SmallPack();
    absl::StrReplaceAll(
        {{R"("input", type = "f32")", R"("input", )" + input},
         {R"("output", type = "f32")", R"("output", type = ")" + output + "\""},
         {"[profiles.zero_mean]\n[profiles.shifted]", "[profiles.only]\n" + profile},
         {"flops", "drawn_cases = 0\nflops"},
         {"n = 7", "n = 20000"}},
        &pack["problem.toml"]);
    Problem problem = Must(ParseProblem("convert", pack));
    problem.cases.pop_back();
    problem.admission = Admission{problem.definition};
    return problem;
  }

  static std::string Converter(const std::string& plan, const std::string& from,
                               const std::string& to) {
    return absl::StrCat("/* kernseal ", plan, " */\n#define FROM ", from, "\n#define TO ", to, "\n",
                        TestKernel("convert.cu"));
  }

  static v1::Verdict Convert(Problem problem, const std::string& from, const std::string& to,
                             const std::string& plan = "convert<<<16, 256>>>(x, y, n)") {
    problem.pack["reference.cu"] =
        Converter("widen<<<16, 256>>>(x, y_expected, n)", from, "double");
    return Check(problem, Converter(plan, from, to));
  }

  // The mean, the mean square, the least, the greatest, and the mean product of neighbours, of the
  // first turn's input.
  static std::vector<double> Moments(const std::string& input, const std::string& type,
                                     const std::string& profile) {
    const v1::Verdict verdict = Convert(Converting(input, "f64", profile), type, "double",
                                        "convert<<<16, 256>>>(x, y, n) describe<<<1, 1>>>(x, n)");
    EXPECT_THAT(verdict, Is(v1::CHECKED));
    std::vector<double> numbers;
    for (const absl::string_view word :
         absl::StrSplit(verdict.feedback().output(), absl::ByAnyChar(" \n"), absl::SkipEmpty())) {
      EXPECT_TRUE(absl::SimpleAtod(word, &numbers.emplace_back()));
    }
    numbers.resize(5, NAN);
    return numbers;
  }
};

TEST_F(Numbers, RoundsAsTheToolkitDoesFromSubnormalsToOverflow) {
  const std::array<const char*, 3> types[] = {
      {"f16", "__half", "element_octaves = 30"},
      {"bf16", "__nv_bfloat16", "element_octaves = 120\nstd = 1e-3"},
      {"e4m3", "__nv_fp8_e4m3", "element_octaves = 12"},
      {"e5m2", "__nv_fp8_e5m2", "element_octaves = 18\nstd = 0.02"}};
  for (const auto& [name, type, profile] : types) {
    EXPECT_THAT(Convert(Converting(R"(type = "f32")", name, profile), "float", type),
                Is(v1::CHECKED))
        << name;
  }
}

TEST_F(Numbers, DrawsEachTypeWithItsProfilesMoments) {
  using testing::_;
  using testing::DoubleNear;
  using testing::ElementsAre;
  for (const auto& [name, type] :
       {std::pair("f64", "double"), {"bf16", "__nv_bfloat16"}, {"e4m3", "__nv_fp8_e4m3"}}) {
    EXPECT_THAT(Moments(absl::StrCat("scale = 2, type = \"", name, "\""), type, "mean = 1.5"),
                ElementsAre(DoubleNear(3, 0.1), DoubleNear(13, 0.6), testing::Lt(-3),
                            testing::Gt(9), DoubleNear(9, 0.7)))
        << name;
  }
  EXPECT_THAT(Moments(R"(type = "f16")", "__half", "uniform = true"),
              ElementsAre(DoubleNear(0, 0.03), DoubleNear(1.0 / 3, 0.02), DoubleNear(-1, 0.01),
                          DoubleNear(1, 0.01), _));
  EXPECT_THAT(Moments(R"(type = "f32")", "float", "cancel = 10"),
              ElementsAre(DoubleNear(0, 0.05), DoubleNear(101, 10), _, _, DoubleNear(-100, 10)));
  EXPECT_THAT(Moments(R"(type = "f32")", "float", "std = 0\nrare_share = 0.1\nrare_value = 10"),
              ElementsAre(DoubleNear(1, 0.15), _, 0, 10, _));
  EXPECT_THAT(Moments(R"(type = "i8", range = [-128, 128])", "int8_t", ""),
              ElementsAre(DoubleNear(-0.5, 4), _, -128, 127, _));
  EXPECT_THAT(Moments(R"(type = "i64", range = [5, "n / 1000"])", "int64_t", ""),
              ElementsAre(DoubleNear(12, 0.2), _, 5, 19, _));
}

}  // namespace
}  // namespace kernseal
