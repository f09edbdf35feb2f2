// Seeded properties. Set RC_PARAMS="seed=N max_success=M" for other or more inputs.

#include <google/protobuf/stubs/logging.h>
#include <rapidcheck.h>

#include <nlohmann/json.hpp>

#include "absl/strings/escaping.h"
#include "base/text.h"
#include "evaluator/problem/expression.h"
#include "tests/fuzz/targets.h"
#include "tests/support/rig.h"

namespace kernseal {
namespace {

using fuzz::Result;

size_t Below(size_t bound) { return *rc::gen::resize(100, rc::gen::inRange<size_t>(0, bound)); }

template <typename T>
T OneOf(const std::vector<T>& choices) {
  return choices[Below(choices.size())];
}

// Inputs that are nearly right

// One to three edits: some bytes become a random one, or a piece of the text, or get a piece before
// them.
std::string Mutated(std::string text) {
  for (size_t edits = 1 + Below(3); edits > 0 && !text.empty(); --edits) {
    const size_t at = Below(text.size());
    const size_t length = 1 + Below(3);
    const std::string random_byte(1, static_cast<char>(Below(256)));
    const size_t piece_start = Below(text.size());
    const std::string piece = text.substr(piece_start, Below(12));

    const size_t kind = Below(3);
    text.replace(at, kind == 2 ? 0 : length, kind == 0 ? random_byte : piece);
  }
  return text;
}

// Most edits of bytes only break the syntax. This one puts a number at an edge in place of another.
std::string WithAnotherNumber(std::string text) {
  constexpr char kDigits[] = "0123456789";
  const size_t start = text.find_first_of(kDigits, Below(text.size()));
  if (start == std::string::npos) return text;

  const size_t end = std::min(text.find_first_not_of(kDigits, start), text.size());
  const auto number = OneOf<std::string>(
      {"0", "1", "3", "33", "1025", "65536", "2147483647", "2147483648", "9999999999"});
  return text.replace(start, end - start, number);
}

// The invariant must hold on every input, and must not do so only because all were refused.
void ExpectInvariant(const char* name, const std::function<std::string(const std::string&)>& vary) {
  SCOPED_TRACE(name);
  const google::protobuf::LogSilencer quiet;
  const fuzz::Target target = fuzz::FindTarget(name);
  ASSERT_EQ(target.run(target.seed), Result::kHolds);

  std::map<Result, int> counts;
  EXPECT_TRUE(rc::check(name, [&] {
    const Result result = target.run(vary(target.seed));
    ++counts[result];
    RC_ASSERT(result != Result::kBroken);
  }));

  EXPECT_GT(counts[Result::kHolds], 0);
  EXPECT_GT(counts[Result::kRefused], 0);
}

TEST(Property, MutatedInputsKeepTheInvariants) {
  for (const char* name : {"plan", "problem", "launch_list", "library_step", "receipt"})
    ExpectInvariant(name, Mutated);
}

TEST(Property, OtherNumbersKeepTheInvariants) {
  for (const char* name : {"plan", "problem", "library_step"})
    ExpectInvariant(name, WithAnotherNumber);
}

TEST(Property, OnlyThePayloadThatWasSignedVerifies) {
  ExpectInvariant("receipt", [](const std::string& genuine) {
    nlohmann::json envelope = nlohmann::json::parse(genuine);
    std::string payload;
    RC_ASSERT(absl::Base64Unescape(envelope["payload"].get<std::string>(), &payload));

    // A blank between two tokens changes nothing but the signed bytes.
    if (Below(4) > 0) payload.insert(payload.find(':', Below(payload.size() / 2)), " ");
    envelope["payload"] = absl::Base64Escape(payload);
    return envelope.dump();
  });
}

// Launch lists

// In or near the input, the output, one scratch tensor, or nothing.
wire::Place PlaceNearAnEdge() {
  wire::Place place;
  place.set_index(OneOf<uint32_t>({0, 1, 1, 2, 2, 3}));
  place.set_offset(OneOf<int64_t>({0, 0, 0, 1, 1, 3999, 4000, 4001, -1, INT64_MAX, INT64_MIN}));
  return place;
}

wire::Step FillOrCopyNearAnEdge() {
  const auto bytes = OneOf<uint64_t>({0, 1, 1, 2, 3999, 4000, 4001, UINT64_MAX});

  wire::Step step;
  if (Below(2) == 0) {
    *step.mutable_fill()->mutable_to() = PlaceNearAnEdge();
    step.mutable_fill()->set_bytes(bytes);
  } else {
    *step.mutable_copy()->mutable_to() = PlaceNearAnEdge();
    *step.mutable_copy()->mutable_from() = PlaceNearAnEdge();
    step.mutable_copy()->set_bytes(bytes);
  }
  return step;
}

TEST(Property, AFillOrACopyPassesJustWhenItStaysWithinBounds) {
  constexpr int kStepsForEachTry = 10;
  int passed = 0;

  EXPECT_TRUE(rc::check([&] {
    for (int i = 0; i < kStepsForEachTry; ++i) {
      wire::LaunchList list;
      list.add_scratch()->set_name("s");
      list.mutable_scratch(0)->set_bytes(4000);
      *list.add_steps() = FillOrCopyNearAnEdge();

      const bool fits = fuzz::StaysWithinBounds(list.steps(0), list);
      RC_ASSERT(fuzz::TryLaunchList(list.SerializeAsString()) ==
                (fits ? Result::kHolds : Result::kRefused));
      passed += fits ? 1 : 0;
    }
  }));

  EXPECT_GT(passed, 0);
}

// Expressions

// An expression with no more parentheses than C needs.
struct Formula {
  std::string text;
  int64_t value = 0;
  // Of its outermost operator. A higher one binds more tightly.
  int precedence = 0;
};

std::string AsOperand(const Formula& formula, int least_precedence) {
  return formula.precedence >= least_precedence ? formula.text : "(" + formula.text + ")";
}

Formula RandomFormula(int depth) {
  if (depth == 0) {
    const auto value = static_cast<int64_t>(Below(8));
    return {absl::StrCat(value), value, /*precedence=*/11};
  }
  const Formula left = RandomFormula(depth - 1);
  const Formula right = RandomFormula(static_cast<int>(Below(depth)));
  const int64_t a = left.value;
  const int64_t b = right.value;

  std::vector<Formula> operators = {
      {"*", a * b, 10}, {"+", a + b, 9},   {"-", a - b, 9},   {"<", a < b, 7},   {"<=", a <= b, 7},
      {">", a > b, 7},  {">=", a >= b, 7}, {"==", a == b, 6}, {"!=", a != b, 6}, {"&", a & b, 5},
      {"^", a ^ b, 4},  {"|", a | b, 3},   {"&&", a && b, 2}, {"||", a || b, 1},
  };
  if (b != 0) operators.insert(operators.end(), {{"/", a / b, 10}, {"%", a % b, 10}});
  if (a >= 0 && b >= 0 && b < 8)
    operators.insert(operators.end(), {{"<<", a << b, 8}, {">>", a >> b, 8}});

  // Each groups from the left, so an equal operator on its right needs parentheses.
  Formula whole = OneOf(operators);
  whole.text = absl::StrCat(AsOperand(left, whole.precedence), " ", whole.text, " ",
                            AsOperand(right, whole.precedence + 1));
  return whole;
}

TEST(Property, ExpressionsAgreeWithCAndWithTheirOwnText) {
  constexpr int kFormulasForEachTry = 10;

  EXPECT_TRUE(rc::check([] {
    for (int i = 0; i < kFormulasForEachTry; ++i) {
      const Formula formula = RandomFormula(3);
      RC_LOG(formula.text + "\n");

      const Expression parsed = Must(Expression::Parse(formula.text));
      RC_ASSERT(Must(parsed.EvaluateInteger({})) == formula.value);

      const Expression parsed_again = Must(Expression::Parse(parsed.Text()));
      RC_ASSERT(Must(parsed_again.EvaluateInteger({})) == formula.value);
    }
  }));
}

// Text

TEST(Property, PrintableTextIsAProtobufStringWithoutEscapes) {
  EXPECT_TRUE(rc::check([](const std::string& bytes) {
    v1::Feedback feedback;
    feedback.set_message(Printable(bytes));

    RC_ASSERT(v1::Feedback().ParseFromString(feedback.SerializeAsString()));
    RC_ASSERT(feedback.message().find('\033') == std::string::npos);
    RC_ASSERT(Printable(feedback.message()) == feedback.message());
  }));
}

TEST(Property, PrintableKeepsAllThatIsPrintableAndNothingElse) {
  const std::vector<std::pair<std::string, std::string>> given_and_shown = {
      {"a", "a"},         {"\t", "\t"},
      {"\n", "\n"},       {"é", "é"},
      {"€", "€"},         {"\U0001D6FC", "\U0001D6FC"},
      {"\r", "\uFFFD"},   {"\x7F", "\uFFFD"},
      {"\xFF", "\uFFFD"}, {"\xC2\x9B", "\uFFFD\uFFFD"},
  };

  EXPECT_TRUE(rc::check([&] {
    std::string given;
    std::string shown;
    for (size_t count = Below(20); count > 0; --count) {
      const auto piece = OneOf(given_and_shown);
      given += piece.first;
      shown += piece.second;
    }

    RC_ASSERT(Printable(given) == shown);
  }));
}

}  // namespace
}  // namespace kernseal
