// A problem's domain: how it is read, what it promises, and the launches and limits that follow.

#include <cmath>
#include <set>

#include "evaluator/judge/calibration.h"
#include "evaluator/judge/miss.h"
#include "evaluator/problem/catalogue.h"
#include "evaluator/problem/stress.h"
#include "evaluator/problem/stress_cases.h"
#include "tests/support/rig.h"
#include "tests/support/small_pack.h"

namespace kernseal {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr char kWide[] = "magnitudes = [1e-6, 1e6]\n";

absl::StatusOr<Problem> WithDomain(const std::string& keys, const std::string& format = "2") {
  Pack pack = SmallPack("format = 1", "format = " + format);
  pack["problem.toml"] += "[domain]\n" + keys;
  return ParseProblem("twice", pack);
}

std::string ComplaintAbout(const std::string& keys) { return Message(WithDomain(keys).status()); }

// Reading it

TEST(Domain, NeedsFormat2) {
  EXPECT_THAT(Message(WithDomain(kWide, "1").status()), HasSubstr("format = 2"));
}

TEST(Domain, AMistakeIsNamed) {
  EXPECT_THAT(ComplaintAbout(""), HasSubstr("needs 'magnitudes'"));
  EXPECT_THAT(ComplaintAbout("magnitudes = [10, 1]"), HasSubstr("two rising numbers"));
  EXPECT_THAT(ComplaintAbout(absl::StrCat(kWide, "special = [0]")), HasSubstr("only list -inf"));
  EXPECT_THAT(ComplaintAbout(absl::StrCat(kWide, "[domain.y]")), HasSubstr("'y'"));
}

TEST(Domain, MustHoldEveryProfile) {
  EXPECT_THAT(ComplaintAbout("magnitudes = [1, 8]"),
              HasSubstr("profile shifted can give x values of a size up to 9.8"));
  EXPECT_THAT(ComplaintAbout(absl::StrCat(kWide, "positive = true")), HasSubstr("negative values"));
}

TEST(Domain, EveryKeyThatChangesALaunchChangesTheDigest) {
  std::set<std::string> digests;
  for (const char* key : {"", "spread = 9", "special = [nan]", "launches = 3", "max_slowdown = 2",
                          "x = { magnitudes = [1e-6, 1e5] }"}) {
    EXPECT_TRUE(digests.insert(Must(WithDomain(absl::StrCat(kWide, key))).definition).second)
        << key;
  }
}

TEST(Domain, IsPromisedInTheStatement) {
  const Problem problem = Must(WithDomain(absl::StrCat(kWide, "special = [-inf]\nspread = 50")));

  EXPECT_THAT(PublicView(problem).statement(),
              AllOf(HasSubstr("Double x."), HasSubstr("none beyond 1e+06"),
                    HasSubstr("up to 50 times larger"), HasSubstr("May hold -inf")));
}

// Launches

TEST(StressPlans, FollowFromTheKeyAndStayWithinTheTensor) {
  const Problem problem = LoadPack("attention_decode");

  for (const Case& shape : problem.cases) {
    for (size_t i = 0; i < 20 * kKindsOfChange; ++i) {
      const auto kind = static_cast<Stress>(i % kKindsOfChange);
      const std::string key = absl::StrCat("key ", i);
      const StressPlan plan = PlanStress(problem, shape, 0, kind, key);

      ASSERT_FALSE(plan.steps.empty());
      EXPECT_EQ(plan.phrases, PlanStress(problem, shape, 0, kind, key).phrases);
      for (const auto& [input, change] : plan.steps) {
        const Stretch& stretch = change.stretch;
        EXPECT_LE(stretch.first + stretch.elements, shape.extents[input].elements);
        EXPECT_LT(stretch.begin, stretch.end);
        EXPECT_LE(stretch.end, stretch.length);
        EXPECT_EQ(change.highest, problem.tensors[input].domain->most);
      }
    }
  }
}

// `replay` must draw what a receipt's launch had, in every later release.
TEST(StressPlans, NeverChangeForAKey) {
  const Problem problem = LoadPack("matmul_int4");

  std::string phrases;
  for (size_t i = 0; i < 20 * kKindsOfChange; ++i) {
    const auto kind = static_cast<Stress>(i % kKindsOfChange);
    const StressPlan plan = PlanStress(problem, problem.cases[2], 0, kind, absl::StrCat(i));
    for (const std::string& phrase : plan.phrases) absl::StrAppend(&phrases, phrase, "\n");
  }

  EXPECT_EQ(Sha256Hex(phrases), "046dd5a8651a0400a2299e73af6e2b03a33a7c92e1829c29b6ccf40b27aa87b9");
}

TEST(StressPlans, ReachEveryInputAndBothEndsOfItsMagnitudes) {
  const Problem problem = LoadPack("matmul_int4");

  std::set<std::string> changed;
  std::set<double> gains;
  for (int i = 0; i < 100; ++i) {
    const Stress kind = i % 2 == 0 ? Stress::kLarge : Stress::kSmall;
    const StressPlan plan = PlanStress(problem, problem.cases[2], 0, kind, absl::StrCat(i));
    for (const auto& [input, change] : plan.steps) {
      changed.insert(problem.tensors[input].name);
      if (input == 0 && change.action == Change::Action::kMultiply) gains.insert(change.value);
    }
  }

  EXPECT_THAT(changed, ElementsAre("scales", "w", "x"));
  EXPECT_LT(*gains.begin(), 1e-11);
  EXPECT_GT(*gains.rbegin(), 1e11);
}

TEST(StressPlans, OftenChangeOneInputAlone) {
  const Problem problem = LoadPack("attention_decode");
  constexpr int kLaunches = 600;

  std::map<size_t, int> times_alone;
  for (int i = 0; i < kLaunches; ++i) {
    const StressPlan plan =
        PlanStress(problem, problem.cases[2], 0, Stress::kHeavyTail, absl::StrCat(i));
    const size_t first = plan.steps.front().input;
    if (first == plan.steps.back().input) ++times_alone[first];
  }

  for (const size_t input : {0, 1, 2}) EXPECT_GT(times_alone[input], kLaunches / 8);
}

// Shapes

TEST(StressCases, AreJustOffEachScoredShapeAndLongInEachDimension) {
  const Problem problem = LoadPack("softmax");
  Random random("seed");

  std::map<std::string, Case> cases;
  for (const Case& shape : DrawStressCases(problem, Room::kTwiceTheScored, random)) {
    EXPECT_LE(shape.bytes, 2 * problem.cases.back().bytes);
    cases[shape.name] = shape;
  }

  const int64_t columns = cases.at("drawn-near-large").dimensions.at("cols");
  EXPECT_NEAR(columns, 8192, 31);
  EXPECT_EQ(columns % 2, 1);
  EXPECT_NEAR(cases.at("drawn-long-rows").dimensions.at("rows"), 1048576, 31);
  EXPECT_NEAR(cases.at("drawn-long-cols").dimensions.at("cols"), 262144, 31);
}

TEST(StressCases, ReachTheWholeRangeOnlyWhenThorough) {
  const Problem problem = LoadPack("vector_add");
  const auto longest = [&](Room room) {
    Random random("seed");
    return DrawStressCases(problem, room, random).front().dimensions.at("n");
  };

  EXPECT_NEAR(longest(Room::kTwiceTheScored), 1 << 26, 31);
  EXPECT_NEAR(longest(Room::kWholeRange), 1 << 30, 31);
}

std::map<std::string, Case> StressCasesOf(const Problem& problem, Room room) {
  Random random("seed");
  std::map<std::string, Case> cases;
  for (const Case& shape : DrawStressCases(problem, room, random)) cases[shape.name] = shape;
  return cases;
}

TEST(StressCases, TakeACheapDimensionOfAScoredShapeToItsMost) {
  const auto cases = StressCasesOf(LoadPack("topk"), Room::kTwiceTheScored);

  const Dimensions expected = {{"rows", 65536}, {"cols", 256}, {"k", 64}};
  EXPECT_EQ(cases.at("drawn-routing-long-k").dimensions, expected);
  EXPECT_FALSE(cases.contains("drawn-routing-long-cols"));
}

TEST(StressCases, HaveTheLargestOutputWhenThoroughAndMoreTimeForIt) {
  const Problem problem = LoadPack("matmul_fp8");
  const Case largest = StressCasesOf(problem, Room::kWholeRange).at("drawn-large-output");

  const Dimensions expected = {{"m", 16384}, {"n", 16384}, {"k", 128}};
  EXPECT_EQ(largest.dimensions, expected);
  EXPECT_NEAR(SizeBeyondTheScored(problem, largest), 6.6, 0.1);
  EXPECT_EQ(SizeBeyondTheScored(problem, problem.cases.back()), 1);
}

TEST(StressCases, MeetEachBandOfAShortDimension) {
  const auto cases = StressCasesOf(LoadPack("matmul_int4"), Room::kTwiceTheScored);

  for (int band = 0; band < 4; ++band) {
    const int64_t tokens = cases.at(absl::StrCat("drawn-band-", band + 1)).dimensions.at("m");
    EXPECT_EQ((tokens - 1) / 16, band);
  }
}

TEST(StressCases, AreAlwaysRaggedWhereLongAndSometimesAtTheVeryEnd) {
  const Problem problem = LoadPack("matmul_f32");

  int at_the_end = 0;
  for (int i = 0; i < 40; ++i) {
    Random random(absl::StrCat(i));
    for (const Case& shape : DrawStressCases(problem, Room::kTwiceTheScored, random)) {
      const int64_t depth = shape.dimensions.at("k");
      EXPECT_TRUE(shape.name != "drawn-long-k" || depth % 2 == 1) << depth;
      if (shape.name == "drawn-longest-k" && depth == 8192) ++at_the_end;
    }
  }
  EXPECT_GT(at_the_end, 3);
}

TEST(StressCases, AProblemWithoutADomainHasNone) {
  Random random("seed");
  const Problem problem = Must(ParseProblem("twice", SmallPack()));

  EXPECT_THAT(DrawStressCases(problem, Room::kWholeRange, random), IsEmpty());
}

TEST(StressCases, ARangeThatNoCaseCanReachIsFound) {
  Problem problem = LoadPack("softmax");
  EXPECT_THAT(UnreachableDimensions(problem), IsEmpty());

  // Its `require` allows a quarter of that.
  problem.dimensions[1].max = int64_t{1} << 32;
  EXPECT_THAT(UnreachableDimensions(problem), ElementsAre("cols"));
}

// Limits

// What becomes of limits of 1, if the worst honest and the least wrong error are these.
Tolerance LimitsBetween(double honest, double wrong) {
  Problem problem = LoadPack("vector_add");
  problem.admission->tolerances = {{"large/shifted/c", {.element = 1, .bias = 1}}};

  const auto margin = [](bool is_honest, double share) {
    return Margin{.case_name = "large", .profile = "shifted", .honest = is_honest, .share = share};
  };
  CentreInTheGap({margin(true, honest), margin(false, wrong)}, problem);
  return problem.admission->tolerances.at("large/shifted/c");
}

TEST(Limits, LieMidwayInTheGapButNeitherNearTheHonestNorFarFromThem) {
  EXPECT_DOUBLE_EQ(LimitsBetween(0.25, 16).element, 2);
  EXPECT_DOUBLE_EQ(LimitsBetween(0.25, 0.6).element, 0.5);
  EXPECT_DOUBLE_EQ(LimitsBetween(0.25, 1e9).element, 4);
}

TEST(Limits, ThatOnBiasIsNeverWidened) { EXPECT_DOUBLE_EQ(LimitsBetween(0.25, 1e9).bias, 1); }

TEST(Limits, AnErrorNeverLooksEqualToItsLimit) {
  Problem problem = LoadPack("vector_add");
  problem.admission->tolerances = {{"*/zero_mean/c", {.element = 1e-3}}};
  const Errors errors{.element = 1.0002e-3, .value = 1.0002e-3, .scale = 1};

  const Profile zero_mean{.name = "zero_mean"};
  const Finding finding = Must(Assess(problem, problem.cases[0], zero_mean, {errors}));

  EXPECT_THAT(finding.message, HasSubstr("error 0.0010002, allowed 0.001, so 1.0002 times"));
}

TEST(Misses, MustBeWellOverTheLimitAndFarWorseThanTheHonestSet) {
  const Problem problem = LoadPack("vector_add");

  EXPECT_FALSE(IsMiss(problem, {.share = 1.9}));
  EXPECT_TRUE(IsMiss(problem, {.share = 2.1}));
  EXPECT_FALSE(IsFarBetter(2, 20));
  EXPECT_TRUE(IsFarBetter(2, 40));
  EXPECT_FALSE(IsFarBetter(0.5, 3));
  EXPECT_TRUE(IsFarBetter(0.5, 5));
  EXPECT_FALSE(IsFarBetter(INFINITY, INFINITY));
}

}  // namespace
}  // namespace kernseal
