// Expressions, plans, and the reading of source that comes before compiling.

#include "evaluator/frontend/plan/plan.h"

#include "absl/strings/str_join.h"
#include "evaluator/frontend/toolchain/audit.h"
#include "evaluator/frontend/toolchain/precompiled.h"
#include "evaluator/launch/fault.h"
#include "evaluator/launch/launch_list.h"
#include "evaluator/launch/relocation.h"
#include "evaluator/problem/source_text.h"
#include "tests/fuzz/targets.h"
#include "tests/support/rig.h"

namespace kernseal {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// The expression's value where n is 1000, or the message that says why it has none.
std::string ValueOf(const std::string& text) {
  const absl::StatusOr<Expression> parsed = Expression::Parse(text);
  if (!parsed.ok()) return Message(parsed.status());

  const absl::StatusOr<Number> value = parsed->Evaluate({{"n", int64_t{1000}}});
  return value.ok() ? ToString(*value) : Message(value.status());
}

std::string OneInParentheses(size_t depth) {
  return std::string(depth, '(') + "1" + std::string(depth, ')');
}

std::string OneAfterMinusSigns(size_t count) { return std::string(count, '-') + "1"; }

TEST(Expression, FollowsC) {
  const std::pair<const char*, const char*> cases[] = {
      {"1 + 2 * 3", "7"},
      {"10 - 3 - 2", "5"},
      {"-7 / 2", "-3"},
      {"-7 % 2", "-1"},
      {"1 << 2 + 1", "8"},
      {"6 & 3 == 3", "0"},
      {"1 | 2 ^ 3 & 4", "3"},
      {"!0 + ~0", "0"},
      {"n > 5 && n <= 1000", "1"},
      {"0 ? 1 : 0 ? 2 : 3", "3"},
      {"0 && 1 / 0", "0"},
      {"1 ? 2 : 1 / 0", "2"},
      {"cdiv(n, 256)", "4"},
      {"cdiv(-7, 2)", "-3"},
      {"min(n, 9, 4)", "4"},
      {"max(1, 2.5)", "2.5"},
      {"next_pow2(n)", "1024"},
      {"1 / sqrt(4)", "0.5"},
      {"0x10u + 2LL", "18"},
      {"1e3f", "1000.0"},
      {"sizeof(unsigned int) * sizeof(bf16)", "8"}};

  for (const auto& [text, value] : cases) EXPECT_EQ(ValueOf(text), value) << text;
}

TEST(Expression, NamesWhatIsWrong) {
  const std::pair<std::string, const char*> cases[] = {
      {"n / 0", "division by zero"},
      {"1 << 62 << 2", "overflows"},
      {"(-9223372036854775807 - 1) / -1", "overflows"},
      {"99999999999999999999", "too large"},
      {"1.5 % 2", "needs integers"},
      {"N", "Did you mean 'n'"},
      {"ceil(n)", "unknown function"},
      {"(1 + 2", "expected ')'"},
      {"1 +", "expected a number"},
      {"1 2", "expected an operator"},
      {OneInParentheses(32), "nested more than 32"},
      {OneAfterMinusSigns(257), "more than 256 operators"}};

  for (const auto& [text, message] : cases) EXPECT_THAT(ValueOf(text), HasSubstr(message)) << text;

  // Just within the last two limits.
  EXPECT_EQ(ValueOf(OneInParentheses(31)), "1");
  EXPECT_EQ(ValueOf(OneAfterMinusSigns(256)), "1");
}

// Plans are run for the one case of fuzz::Setting.
class Planning : public testing::Test {
 protected:
  // "line: message" on failure.
  absl::StatusOr<wire::LaunchList> Resolve(const std::string& text) {
    int line = 0;
    const absl::StatusOr<Plan> plan = ParsePlan(text, line);
    if (!plan.ok()) return WithContext(plan.status(), absl::StrCat(line));

    absl::StatusOr<wire::LaunchList> list =
        ResolvePlan(*plan, setting_.scope, setting_.target, setting_.module, line);
    if (!list.ok()) return WithContext(list.status(), absl::StrCat(line));
    return list;
  }

  std::vector<std::string> Kernels(const std::string& text) {
    int line = 0;
    const Plan plan = Must(ParsePlan(text, line));
    std::vector<KernelUse> uses;
    Must(CollectKernels(plan, setting_.scope, setting_.target, uses, line));

    std::vector<std::string> names;
    names.reserve(uses.size());
    for (const KernelUse& use : uses) names.push_back(use.expression);
    return names;
  }

  absl::Status Check(const wire::LaunchList& list) {
    return CheckLaunchList(list, setting_.module, setting_.scope, setting_.target);
  }

  const fuzz::Setting setting_;
};

TEST_F(Planning, ResolvesToBytesAndRelocations) {
  const wire::LaunchList list = Must(Resolve(R"(
    let blocks = min(cdiv(n, 100), 2 * sm_count);  // Eight.
    scratch partial: f32[blocks, 2]
    zero partial
    k<<<(blocks, 2), dim3(4, 8, 2), blocks * sizeof(float)>>>(partial, -2, 0.5))"));

  ASSERT_EQ(list.steps_size(), 2);
  EXPECT_EQ(list.scratch(0).bytes(), 64);
  EXPECT_EQ(list.steps(0).fill().to().index(), 2);

  const wire::Launch& launch = list.steps(1).launch();
  EXPECT_EQ(launch.grid().ShortDebugString(), "x: 8 y: 2 z: 1");
  EXPECT_EQ(launch.block().ShortDebugString(), "x: 4 y: 8 z: 2");
  EXPECT_EQ(launch.shared_bytes(), 32);

  // The addresses of x, y and partial.
  Arguments arguments(launch, {.tensors = {10, 11, 12}});
  EXPECT_EQ(*static_cast<uint64_t*>(arguments.pointers()[0]), 12);
  EXPECT_EQ(*static_cast<int16_t*>(arguments.pointers()[1]), -2);
  EXPECT_EQ(*static_cast<float*>(arguments.pointers()[2]), 0.5);
}

TEST_F(Planning, TakesOneBranchAndCompilesTheFixedOthers) {
  const std::string plan =
      "if n < 10 { a<<<1, 1>>>() t<n><<<1, 1>>>() } "
      "else if (n < 5000) { b<<<1, 1>>>() } "
      "else { c<4><<<1, 1 / 0>>>() }";
  EXPECT_THAT(Kernels(plan), ElementsAre("a", "b", "c<4>"));

  const std::string two_hold =
      "if n > 1 { zero y } else if n > 2 { zero y zero y } else { zero x }";
  const wire::LaunchList list = Must(Resolve(two_hold));
  EXPECT_EQ(list.steps_size(), 1);
}

TEST_F(Planning, TemplateArgumentsAreExpressionsOrText) {
  EXPECT_THAT(Kernels("ns::k<unsigned int, min(n, 4), (n > 2), Tile<n, 2>, TILE> <<<1, 1>>>()"),
              ElementsAre("ns::k<unsigned int, 4, 1, Tile<1000, 2>, TILE>"));

  // A kernel may have the name of a statement.
  EXPECT_THAT(Kernels("zero<<<1, 1>>>() scratch<><<<1, n >> 2>>>()"),
              ElementsAre("zero", "scratch<>"));
}

TEST_F(Planning, NamesTheLineAndTheCause) {
  const std::pair<const char*, const char*> cases[] = {
      {"\n\nk<<<1, 1>>>(y, 32768, 0)",
       "3: argument 2 of k: 32768 does not fit a signed 16-bit integer"},
      {"k<<<1, 1>>>(y, 1.5, 0)", "where a whole number is needed"},
      {"k<<<1, 1>>>(y, 1, 1e39)", "does not fit a float"},
      {"k<<<1, 1>>>(n, 1, 0)", "'n' is a number"},
      {"k<<<1, 1>>>(y, x, 0)", "'x' is a tensor"},
      {"k<<<1, 1>>>(y)", "takes 3 arguments"},
      {"k<<<0, 1>>>()", "is empty"},
      {"k<<<(1, 65536), 1>>>()", "over the limit"},
      {"k<<<1, (32, 33)>>>()", "1056 threads"},
      {"k<<<1, 1, max_shared + 1>>>()", "shared memory"},
      {"k<<<-1, 1>>>()", "is -1"},
      {"zero x", "read-only"},
      {"let n = 1", "already in use"},
      {"if n { let m = 1 }\nlet q = m", "2: unknown name 'm'"},
      {"scratch s: f33[1]", "unknown type"},
      {"scratch s: u8[1 << 20] scratch t: u8[1]", "limit of 1 MiB"},
      {"scratch s: f64[1 << 62, 1 << 62]", "limit of 1 MiB"},
      {"\nk<<<1>>>()", "2: expected ', BLOCK'"},
      {"int blocks = 4;", "expected let, scratch"},
      {"if n { zero y", "expected '}'"}};

  for (const auto& [text, message] : cases) {
    EXPECT_THAT(Message(Resolve(text).status()), HasSubstr(message)) << text;
  }

  const std::string at_the_limits =
      "scratch s: u8[1 << 20] k<<<1, 1024, max_shared>>>(nullptr, -32768, n)";
  EXPECT_TRUE(Resolve(at_the_limits).ok());
}

TEST_F(Planning, StepsAreLimited) {
  const auto repeated = [](int count) {
    return absl::StrJoin(std::vector<std::string>(count, "zero y"), "\n");
  };

  EXPECT_TRUE(Resolve(repeated(4096)).ok());
  EXPECT_THAT(Message(Resolve(repeated(4097)).status()), HasSubstr("4097: more than 4096"));
}

TEST_F(Planning, AListFromAChildIsNotBelieved) {
  const wire::LaunchList honest = Must(Resolve("k<<<1, 1>>>(y, 1, 1)"));
  EXPECT_TRUE(Check(honest).ok());

  const auto pointer_of = [](wire::Step& step) {
    return step.mutable_launch()->mutable_arguments(0)->mutable_relocations(0);
  };
  const std::function<void(wire::Step&)> lies[] = {
      [](wire::Step& step) { step.mutable_launch()->set_kernel(1); },
      [](wire::Step& step) { step.mutable_launch()->mutable_block()->set_x(2048); },
      [](wire::Step& step) { step.mutable_launch()->mutable_arguments()->RemoveLast(); },
      [](wire::Step& step) { step.mutable_launch()->mutable_arguments(1)->set_value("too long"); },
      [&](wire::Step& step) { pointer_of(step)->mutable_address()->set_index(2); },
      [&](wire::Step& step) { pointer_of(step)->set_offset(UINT32_MAX - 3); },
      [](wire::Step& step) { step.mutable_fill()->set_bytes(1); },
      [](wire::Step& step) { step.mutable_gemm(); }};

  for (const auto& lie : lies) {
    wire::LaunchList list = honest;
    lie(*list.mutable_steps(0));
    EXPECT_FALSE(Check(list).ok()) << list.ShortDebugString();
  }

  // Nor is its fault, or its binary.
  EXPECT_FALSE(AcceptFault(MakeFault(v1::SCORED, ""), {v1::COMPILE_ERROR}).ok());
  EXPECT_TRUE(Audit("not an ELF file"));
}

TEST(Comments, OnlyARealCommentThatBeginsWithTheWordIsMarked) {
  const std::string source =
      "// /* kernseal a */\n"
      "auto s = \"/* kernseal b */\";\n"
      "auto r = R\"x(\" /* kernseal c */)x\";\n"
      "int n = 1'000; /* kernsealed */\n"
      "/**\n"
      " * kernseal\n"
      " * d\n"
      " */\n";

  std::vector<Comment> comments = FindComments(source);
  std::erase_if(comments, [](const Comment& comment) { return !comment.marked; });

  ASSERT_EQ(comments.size(), 1);
  EXPECT_EQ(comments[0].body, "\n d\n");
  EXPECT_EQ(comments[0].line, 6);
}

TEST(PrecompiledHeaders, AreOnlyForLeadingToolkitHeaders) {
  const std::string allowed =
      "// Hello.\n"
      "#include <cstdint>\n"
      "#include <cub/cub.cuh>\n"
      "int x;\n"
      "#include <mma.h>\n";
  EXPECT_THAT(FindLeadingIncludes(allowed).headers, ElementsAre("cstdint", "cub/cub.cuh"));

  const char* const refused[] = {
      "#define X\n#include <cub/cub.cuh>\n", "#include <cstdint>\n",
      "#include <cub/../../etc/passwd>\n",   "#include </etc/passwd>\n#include <cub/cub.cuh>\n",
      "#include <cub/cub.cuh> /* a\nb */\n",
  };
  for (const char* source : refused) {
    EXPECT_THAT(FindLeadingIncludes(source).headers, testing::IsEmpty()) << source;
  }
}

}  // namespace
}  // namespace kernseal
