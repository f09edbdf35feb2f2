// The judge's own kernels, against the toolkit's conversions and against statistics. On the CPU and
// on a GPU.

#include <cmath>
#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "tests/support/rig.h"
#include "tests/support/small_pack.h"

namespace kernseal {
namespace {

using testing::_;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::Gt;
using testing::Lt;

// A type by its names in problem.toml and in CUDA.
struct TypeNames {
  const char* name;
  const char* in_cuda;
};

// A problem with one small case, one profile and the exact rule. `input` has the settings of its
// input, `output_type` names its output's type, and `profile` has the settings of its profile.
Problem ConversionProblem(const std::string& input, const std::string& output_type,
                          const std::string& profile) {
  Pack pack = SmallPack();
  absl::StrReplaceAll({{R"("input", type = "f32")", R"("input", )" + input},
                       {R"("output", type = "f32")", R"("output", type = ")" + output_type + "\""},
                       {"[profiles.zero_mean]\n[profiles.shifted]", "[profiles.only]\n" + profile},
                       {"flops", "drawn_cases = 0\nflops"},
                       {"n = 7", "n = 20000"}},
                      &pack["problem.toml"]);

  Problem problem = Must(ParseProblem("convert", pack));
  problem.cases.pop_back();
  problem.admission = Admission{problem.definition};
  return problem;
}

// tests/kernels/convert.cu with this plan, for these two of CUDA's types.
std::string Converter(const std::string& plan, const std::string& from, const std::string& to) {
  const std::string comment = absl::StrCat("/* kernseal ", plan, " */\n");
  const std::string types = absl::StrCat("#define FROM ", from, "\n#define TO ", to, "\n");
  return comment + types + TestKernel("convert.cu");
}

class Numbers : public DeviceTest {
 protected:
  // The reference only widens the input, so it is the judge that rounds what it expects.
  static v1::Verdict Convert(Problem problem, const std::string& from, const std::string& to,
                             const std::string& plan = "convert<<<16, 256>>>(x, y, n)") {
    const std::string reference_plan = "widen<<<16, 256>>>(x, y_expected, n)";
    problem.pack["reference.cu"] = Converter(reference_plan, from, "double");
    return Check(problem, Converter(plan, from, to));
  }

  // The mean, the mean square, the least, the greatest, and the mean product of neighbours, of the
  // first turn's input.
  static std::vector<double> Moments(const std::string& input, const std::string& cuda_type,
                                     const std::string& profile) {
    constexpr size_t kMoments = 5;

    const Problem problem = ConversionProblem(input, "f64", profile);
    const std::string plan = "convert<<<16, 256>>>(x, y, n) describe<<<1, 1>>>(x, n)";
    const v1::Verdict verdict = Convert(problem, cuda_type, "double", plan);
    EXPECT_THAT(verdict, Is(v1::CHECKED));

    std::vector<double> numbers;
    const std::string& output = verdict.feedback().output();
    const absl::ByAnyChar spaces(" \n");
    for (const absl::string_view word : absl::StrSplit(output, spaces, absl::SkipEmpty())) {
      double number = 0;
      EXPECT_TRUE(absl::SimpleAtod(word, &number));
      numbers.push_back(number);
    }

    numbers.resize(kMoments, NAN);
    return numbers;
  }
};

TEST_F(Numbers, RoundsAsTheToolkitDoesFromSubnormalsToOverflow) {
  struct Rounding {
    TypeNames type;
    // It spans the type's range.
    const char* profile;
  };
  const Rounding roundings[] = {
      {{"f16", "__half"}, "element_octaves = 30"},
      {{"bf16", "__nv_bfloat16"}, "element_octaves = 120\nstd = 1e-3"},
      {{"e4m3", "__nv_fp8_e4m3"}, "element_octaves = 12"},
      {{"e5m2", "__nv_fp8_e5m2"}, "element_octaves = 18\nstd = 0.02"},
  };

  for (const auto& [type, profile] : roundings) {
    const Problem problem = ConversionProblem(R"(type = "f32")", type.name, profile);

    EXPECT_THAT(Convert(problem, "float", type.in_cuda), Is(v1::CHECKED)) << type.name;
  }
}

TEST_F(Numbers, DrawsEachTypeWithItsProfilesMoments) {
  // A normal distribution with a mean of 3 and a deviation of 2.
  const TypeNames types[] = {
      {"f64", "double"}, {"bf16", "__nv_bfloat16"}, {"e4m3", "__nv_fp8_e4m3"}};
  for (const TypeNames& type : types) {
    const std::string input = absl::StrCat("scale = 2, type = \"", type.name, "\"");
    const std::vector<double> normal = Moments(input, type.in_cuda, "mean = 1.5");
    EXPECT_THAT(normal, ElementsAre(DoubleNear(3, 0.1), DoubleNear(13, 0.6), Lt(-3), Gt(9),
                                    DoubleNear(9, 0.7)))
        << type.name;
  }

  const std::vector<double> uniform = Moments(R"(type = "f16")", "__half", "uniform = true");
  EXPECT_THAT(uniform, ElementsAre(DoubleNear(0, 0.03), DoubleNear(1.0 / 3, 0.02),
                                   DoubleNear(-1, 0.01), DoubleNear(1, 0.01), _));

  const std::vector<double> cancelling = Moments(R"(type = "f32")", "float", "cancel = 10");
  EXPECT_THAT(cancelling,
              ElementsAre(DoubleNear(0, 0.05), DoubleNear(101, 10), _, _, DoubleNear(-100, 10)));

  const std::string rare_tens = "std = 0\nrare_share = 0.1\nrare_value = 10";
  const std::vector<double> rare = Moments(R"(type = "f32")", "float", rare_tens);
  EXPECT_THAT(rare, ElementsAre(DoubleNear(1, 0.15), _, 0, 10, _));

  const std::vector<double> bytes = Moments(R"(type = "i8", range = [-128, 128])", "int8_t", "");
  EXPECT_THAT(bytes, ElementsAre(DoubleNear(-0.5, 4), _, -128, 127, _));

  const std::string from_5_to_19 = R"(type = "i64", range = [5, "n / 1000"])";
  const std::vector<double> indices = Moments(from_5_to_19, "int64_t", "");
  EXPECT_THAT(indices, ElementsAre(DoubleNear(12, 0.2), _, 5, 19, _));
}

}  // namespace
}  // namespace kernseal
