// Seeded properties. Set RC_PARAMS="seed=N max_success=M" for other or more inputs.

#include <google/protobuf/stubs/logging.h>
#include <rapidcheck.h>

#include "base/text.h"
#include "evaluator/problem/expression.h"
#include "tests/fuzz/targets.h"
#include "tests/support/rig.h"

namespace kernseal {
namespace {

size_t Below(size_t bound) { return *rc::gen::resize(100, rc::gen::inRange<size_t>(0, bound)); }

// A few bytes changed, cut or repeated.
std::string Mutated(std::string text) {
  for (size_t edits = 1 + Below(3); edits > 0 && !text.empty(); --edits) {
    const size_t at = Below(text.size());
    const size_t kind = Below(3);
    text.replace(at, kind == 2 ? 0 : 1 + Below(3),
                 kind == 0 ? std::string(1, static_cast<char>(Below(256)))
                           : text.substr(Below(text.size()), Below(12)));
  }
  return text;
}

// A random expression, and its value by C's rules.
std::pair<std::string, int64_t> Formula(int depth) {
  if (depth == 0) {
    const auto value = static_cast<int64_t>(Below(20));
    return {absl::StrCat(value), value};
  }
  const auto [left, a] = Formula(depth - 1);
  const auto [right, b] = Formula(static_cast<int>(Below(depth)));
  const std::pair<const char*, int64_t> choices[] = {{"+", a + b}, {"-", a - b},   {"*", a * b},
                                                     {"<", a < b}, {"&&", a && b}, {"^", a ^ b}};
  const auto& [op, value] = choices[Below(std::size(choices))];
  return {absl::StrCat("(", left, op, right, ")"), value};
}

TEST(Property, MutatedInputsKeepTheInvariants) {
  const google::protobuf::LogSilencer quiet;
  for (const char* name : {"plan", "problem", "launch_list", "receipt"}) {
    const fuzz::Target target = fuzz::FindTarget(name);
    EXPECT_TRUE(rc::check(name, [&] { RC_ASSERT(target.holds(Mutated(target.seed))); }));
  }
}

TEST(Property, ExpressionsAgreeWithCAndWithTheirOwnText) {
  EXPECT_TRUE(rc::check([] {
    const auto [text, value] = Formula(3);
    const Expression parsed = Must(Expression::Parse(text));
    RC_ASSERT(Must(parsed.EvaluateInteger({})) == value);
    RC_ASSERT(Must(Must(Expression::Parse(parsed.Text())).EvaluateInteger({})) == value);
  }));
}

TEST(Property, PrintableTextIsAProtobufStringWithoutEscapes) {
  EXPECT_TRUE(rc::check([](const std::string& bytes) {
    v1::Feedback feedback;
    feedback.set_message(Printable(bytes));
    RC_ASSERT(v1::Feedback().ParseFromString(feedback.SerializeAsString()));
    RC_ASSERT(feedback.message().find('\033') == std::string::npos);
    RC_ASSERT(Printable(feedback.message()) == feedback.message());
  }));
}

}  // namespace
}  // namespace kernseal
