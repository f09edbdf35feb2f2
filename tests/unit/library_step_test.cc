// The worker's check of library steps, and a pack's table of them.

#include <google/protobuf/text_format.h>

#include "absl/strings/str_replace.h"
#include "evaluator/launch/launch_list.h"
#include "evaluator/problem/operators.h"
#include "tests/fuzz/targets.h"
#include "tests/support/rig.h"
#include "tests/support/small_pack.h"

namespace kernseal {
namespace {

using testing::HasSubstr;

// Views of all of the input, of the output, and of scratch.
constexpr char kX[] = R"(view { type: "float32" sizes: 1000 strides: 1 })";
constexpr char kY[] = R"(view { place { index: 1 } type: "float32" sizes: 1000 strides: 1 })";
constexpr char kS[] = R"(view { place { index: 2 } type: "float32" sizes: 1000 strides: 1 })";

std::string CallText(const std::string& name, const std::string& overload,
                     const std::vector<std::string>& arguments, const std::string& result = kY) {
  std::string text = absl::StrCat("call { name: '", name, "' overload: '", overload, "'");
  for (const std::string& argument : arguments)
    absl::StrAppend(&text, " arguments {", argument, "}");
  return absl::StrCat(text, " results {", result, "} }");
}

std::string Add(const std::string& operand, const std::string& result = kY) {
  return CallText("add", "Tensor", {operand, "real: 2", "integer: 1"}, result);
}

class LibrarySteps : public testing::Test {
 protected:
  LibrarySteps() { setting_.scope.mutable_libraries()->set_all(true); }

  absl::Status CheckList(const std::string& text) const {
    wire::LaunchList list;
    const std::string whole = "scratch { name: 's' bytes: 4000 } " + text;
    EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(whole, &list)) << text;
    return CheckLaunchList(list, setting_.module, setting_.scope, setting_.target, operators_);
  }

  absl::Status Check(const std::string& step) const { return CheckList("steps {" + step + "}"); }

  fuzz::Setting setting_;
  const Operators operators_ = fuzz::SomeOperators();
};

TEST_F(LibrarySteps, AViewMustLieWithinItsTensor) {
  const auto changed = [](const char* from, const char* to) {
    return Add(absl::StrReplaceAll(kX, {{from, to}}));
  };
  EXPECT_EQ(Check(Add(kX)), absl::OkStatus());
  EXPECT_EQ(Check(changed("1000 strides: 1", "[1000000, 1000] strides: [0, 1]")), absl::OkStatus());
  EXPECT_EQ(Check(changed("1000 strides: 1", "[0, 5000] strides: [5000, 1]")), absl::OkStatus());

  EXPECT_THAT(Message(Check(changed("1000", "1001"))), HasSubstr("does not fit x"));
  EXPECT_THAT(Message(Check(changed("float32", "float64"))), HasSubstr("does not fit x"));
  EXPECT_THAT(Message(Check(changed("type", "place { offset: 4 } type"))),
              HasSubstr("does not fit"));
  EXPECT_THAT(Message(Check(changed("type", "place { offset: -4 } type"))),
              HasSubstr("does not fit"));
  EXPECT_THAT(Message(Check(changed("strides: 1", "strides: -1"))), HasSubstr("negative"));
  EXPECT_THAT(Message(Check(changed("type", "place { index: 3 } type"))), HasSubstr("no tensor"));
  EXPECT_THAT(Message(Check(changed("1000 strides: 1", "5 strides: 4611686018427387904"))),
              HasSubstr("too large"));
}

TEST_F(LibrarySteps, NoStepWritesAnInput) {
  EXPECT_THAT(Message(Check(Add(kY, kX))), HasSubstr("read-only"));
  EXPECT_THAT(Message(Check(CallText("fill_", "Scalar", {kX, "real: 1"}, ""))),
              HasSubstr("read-only"));
  EXPECT_EQ(Check(CallText("fill_", "Scalar", {kY, "real: 1"}, "")), absl::OkStatus());
}

TEST_F(LibrarySteps, ArgumentsMustFitTheSchema) {
  for (const std::string& step : {
           CallText("add", "Tensor", {kX, "real: 2"}),
           CallText("add", "Tensor", {kX, "word: 'x'", "integer: 1"}),
           CallText("add", "Tensor", {kX, "real: 2", kX}),
           CallText("add", "Tensor", {"", "real: 2", "integer: 1"}),
           CallText("add", "Tensor", {"list {}", "real: 2", "integer: 1"}),
           CallText("gelu", "default", {kX, "word: '\\001'"}),
           CallText("index", "Tensor", {kX, "list { items { list {} } }"}),
           Add(kX, "integer: 1"),
       }) {
    EXPECT_TRUE(absl::IsInvalidArgument(Check(step))) << step;
  }
}

TEST_F(LibrarySteps, NothingReadsAFileOrAValueOrDraws) {
  const std::string mask = R"(list { items { view { type: "bool" sizes: 1000 strides: 1 } } })";

  for (const std::string& step : {
           CallText("from_file", "default", {"word: '/etc/passwd'"}),
           CallText("_local_scalar_dense", "default", {kX}),
           CallText("index", "Tensor", {kX, mask}),
           CallText("scaled_dot_product_attention", "default", {kX, "real: 0.5"}),
       }) {
    EXPECT_TRUE(absl::IsPermissionDenied(Check(step))) << step;
  }
}

TEST_F(LibrarySteps, AProblemAllowsOnlyWhatItNamesAndMovingData) {
  const std::string gelu = CallText("gelu", "default", {kX, "word: 'tanh'"});
  *setting_.scope.mutable_libraries() = Must(ParseLibraries("gelu, conv2d"));

  EXPECT_EQ(Check(gelu), absl::OkStatus());
  EXPECT_EQ(Check(CallText("fill_", "Scalar", {kY, "real: 1"}, "")), absl::OkStatus());
  EXPECT_TRUE(absl::IsPermissionDenied(Check(Add(kX))));
}

TEST_F(LibrarySteps, PreparingMakesAnyConstantButKeepsToTheListForWeights) {
  setting_.scope.clear_libraries();
  const std::string of_scratch = "prepare {" + Add(kS, kS) + "}";
  const std::string copy_weight = "prepare { copy { to { index: 2 } from {} bytes: 4000 } }";

  EXPECT_EQ(CheckList(of_scratch), absl::OkStatus());
  EXPECT_THAT(Message(CheckList("prepare {" + Add(kX, kS) + "}")), HasSubstr("not a weight"));

  setting_.scope.mutable_tensors(0)->set_weight(true);
  EXPECT_EQ(CheckList(copy_weight), absl::OkStatus());
  EXPECT_TRUE(absl::IsPermissionDenied(CheckList(copy_weight + of_scratch)));
}

TEST_F(LibrarySteps, TheyNeedOneStream) {
  EXPECT_THAT(Message(Check(Add(kX) + " stream: 1")), HasSubstr("single stream"));
}

absl::StatusOr<Problem> WithLibraries(const std::string& keys, const char* format = "format = 2") {
  Pack pack = SmallPack();
  std::string& text = pack["problem.toml"];
  text = absl::StrReplaceAll(text, {{"format = 1", format}}) + "\n[libraries]\n" + keys;
  return ParseProblem("twice", pack);
}

TEST(LibrariesTable, ChangesTheDigestButNeedsNoNewAdmission) {
  const Problem none = Must(WithLibraries(""));
  const Problem named = Must(WithLibraries("operators = ['relu_', 'conv2d', 'relu']"));

  EXPECT_THAT(named.libraries.operators, testing::ElementsAre("conv2d", "relu"));
  EXPECT_EQ(named.definition, none.definition);
  EXPECT_NE(named.digest, none.digest);
  EXPECT_NE(Must(WithLibraries("all = true")).digest, none.digest);
  EXPECT_NE(Must(WithLibraries("min_own_share = 0.5")).digest, none.digest);
}

TEST(LibrariesTable, NamesItsMistakes) {
  EXPECT_THAT(Message(WithLibraries("operators = ['conv2']").status()), HasSubstr("Did you mean"));
  EXPECT_THAT(Message(WithLibraries("min_own_share = 30").status()), HasSubstr("min_own_share"));
  EXPECT_THAT(Message(WithLibraries("all = true", "format = 1").status()), HasSubstr("format = 2"));
}

}  // namespace
}  // namespace kernseal
