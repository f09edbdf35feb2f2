// Parsing packs, their digests, drawn cases and rules.

#include "evaluator/problem/admission_file.h"
#include "evaluator/problem/cases.h"
#include "evaluator/problem/catalogue.h"
#include "evaluator/problem/rule.h"
#include "evaluator/problem/sample.h"
#include "tests/support/rig.h"
#include "tests/support/small_pack.h"

namespace kernseal {
namespace {

using testing::HasSubstr;

// The small pack's problem, where `from` in its problem.toml has become `to`.
Problem Changed(const std::string& from, const std::string& to) {
  return Must(ParseProblem("twice", SmallPack(from, to)));
}

Problem WithRule(const std::string& keys) { return Changed("kind = \"exact\"", keys); }

std::string DigestWithFile(const std::string& file, const std::string& text) {
  Pack pack = SmallPack();
  pack[file] = text;
  return Must(ParseProblem("twice", pack)).digest;
}

// With one hidden case, under a salt that repeats the letter.
std::string DigestWithHiddenCase(char letter) {
  const std::string salt(16, letter);
  return DigestWithFile("hidden.toml",
                        "format = 1\ncases = [{ n = 9 }]\nsalt = \"" + salt + "\"\n");
}

TEST(Problem, ErrorsNameTheLineAndTheCause) {
  const std::array<const char*, 3> cases[] = {
      {"precision", "precison",
       "problem.toml:3: unknown key 'precison'. Did you mean 'precision'?"},
      {"format = 1", "format = 3", "needs a newer kernseal"},
      {"8 * n", "8 * m", "unknown name 'm'"},
      {"n = 7", "n = 0", "problem.toml:11: 'n' must be an integer from 1"},
      {"max = 100000000", "max = 10000", "n = 25000000 is outside 1 to 10000"},
      {"scored = true, ", "", "no case has scored = true"},
      {"name = \"y\"", "name = \"x\"", "already in use"},
      {"[\"n\"]", "[\"n\", \"n\"]", "more than 128 GiB"},
      {"kind = \"exact\"", "kind = \"allclose\"\natol = 0\nrtol = 1\nfraction = 0.9",
       "needs a 'cap'"},
      {"kind = \"exact\"", "kind = \"checker\"\nitems = 1", "checker.cu is missing"}};

  for (const auto& [from, to, message] : cases) {
    const absl::Status status = ParseProblem("twice", SmallPack(from, to)).status();
    EXPECT_THAT(Message(status), HasSubstr(message));
  }
}

TEST(Problem, TheDigestCoversWhatCanChangeAScoreAndNothingElse) {
  const std::string digest = Changed("", "").digest;

  // Titles, layout, and a default that is spelt out.
  EXPECT_EQ(Changed("Twice", "Double").digest, digest);
  EXPECT_EQ(Changed("8 * n", "(8*n)").digest, digest);
  EXPECT_EQ(Changed("[profiles.shifted]", "[profiles.shifted]\nmean = 3.0").digest, digest);

  // Profiles and cases.
  EXPECT_NE(Changed("[profiles.shifted]", "[profiles.shifted]\nmean = 3.5").digest, digest);
  EXPECT_NE(Changed("n = 7", "n = 8").digest, digest);

  // Comments and cheats do not count, and a trusted source's plan does.
  const std::string other_plan = "/* kernseal k<<<2, 1>>>() */\n__global__ void k() {}\n";
  EXPECT_EQ(DigestWithFile("baseline.cu", "// Why.\n  int   baseline;\n"), digest);
  EXPECT_EQ(DigestWithFile("cheats/new.cu", "int cheat;\n"), digest);
  EXPECT_NE(DigestWithFile("reference.cu", other_plan), digest);

  // Hidden cases, and their salt.
  EXPECT_NE(DigestWithHiddenCase('a'), digest);
  EXPECT_NE(DigestWithHiddenCase('a'), DigestWithHiddenCase('b'));
}

TEST(Problem, DrawnCasesKeepToTheRangesAndFollowTheSeed) {
  const Problem problem = Changed("flops", "require = \"n % 7 == 0 || n > 5000\"\nflops");
  Random random("seed");

  const std::vector<Case> cases = DrawCases(problem, 100, /*small_only=*/false, random);

  ASSERT_EQ(cases.size(), 100);
  std::vector<int64_t> sizes;
  for (const Case& shape : cases) {
    sizes.push_back(shape.dimensions.at("n"));
    EXPECT_EQ(sizes.back() % 7, 0);
  }
  EXPECT_LT(std::ranges::min(sizes), 50);
  EXPECT_THAT(std::ranges::max(sizes), testing::AllOf(testing::Gt(2000), testing::Le(5000)));

  Random same("seed");
  const std::vector<Case> again = DrawCases(problem, 1, /*small_only=*/false, same);
  EXPECT_EQ(again[0].dimensions, cases[0].dimensions);
}

TEST(Rule, EachLimitPassesJustUnderAndFailsJustOver) {
  Problem calibrated = WithRule("preset = \"training\"");
  const Tolerance tolerance{.element = 8, .row = 4, .bias = 2};
  calibrated.admission = Admission{};
  calibrated.admission->tolerances["large/shifted/y"] = tolerance;
  const Problem close =
      WithRule("kind = \"allclose\"\natol = 0\nrtol = 1e-3\nfraction = 0.99\ncap = 10");
  const Problem rows = WithRule("kind = \"row_percentile\"\nlimit = 0.5\nfraction = 0.9\ncap = 2");

  // The problem, errors that pass, errors that fail, and the check that they fail.
  const std::tuple<const Problem*, Errors, Errors, const char*> cases[] = {
      {&calibrated, {.element = 8}, {.element = 8.01}, "element"},
      {&calibrated, {.row = 4}, {.row = 4.01}, "row"},
      {&calibrated, {.projection = 8}, {.projection = 8.01}, "projection"},
      {&calibrated, {.bias = 2}, {.bias = 2.01}, "bias"},
      {&calibrated, {}, {.element = NAN}, "element"},
      {&close, {.element = 10}, {.element = 10.01}, "element"},
      {&close, {.misses = 1, .counted = 100}, {.misses = 2, .counted = 199}, "fraction"},
      {&close, {.misses = 0, .counted = 50}, {.misses = 1, .counted = 50}, "fraction"},
      {&rows, {.row = 1}, {.row = 1.01}, "row"},
      {&rows, {.misses = 10, .counted = 100}, {.misses = 11, .counted = 100}, "fraction"}};

  for (const auto& [problem, under, over, check] : cases) {
    const Case& large = problem->cases[1];
    const Profile& shifted = problem->profiles[0];

    const Finding passing = Must(Assess(*problem, large, shifted, {under}));
    const Finding failing = Must(Assess(*problem, large, shifted, {over}));

    EXPECT_TRUE(passing.passes()) << check;
    EXPECT_FALSE(failing.passes()) << check;
    EXPECT_EQ(failing.evidence.check(), check);
  }

  // A case that has no tolerance, and an output that has no errors.
  EXPECT_FALSE(Assess(calibrated, calibrated.cases[0], calibrated.profiles[0], {Errors{}}).ok());
  EXPECT_FALSE(Assess(close, close.cases[0], close.profiles[0], {}).ok());
}

TEST(ShippedPacks, AreAdmittedWithSolutionsAndCheats) {
  const fs::path shipped = Installation::OfThisProgram().Data("kernels");
  const Catalogue catalogue = Must(Catalogue::Load({shipped}));
  EXPECT_EQ(catalogue.problems().size(), 15);

  size_t cheats_in_all = 0;
  for (const auto& [name, loaded] : catalogue.problems()) {
    const Problem problem = Must(loaded);
    const std::vector<Sample> honest = Must(HonestSamples(problem));
    const std::vector<Sample> cheats = Must(Cheats(problem));
    cheats_in_all += cheats.size();

    EXPECT_EQ(CheckAdmitted(problem, /*emulated=*/false), absl::OkStatus());
    EXPECT_GE(honest.size(), 3) << name;
    EXPECT_GE(cheats.size(), 1) << name;
  }
  EXPECT_GE(cheats_in_all, 50);
}

}  // namespace
}  // namespace kernseal
