// The grammar of expressions, in PEGTL, which the grammar of plans extends.
//
// Every token takes the blanks after it. A rule that does not match lets the parser try another,
// unless it stands in a Need: then parsing ends there, with a message.
#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <tao/pegtl.hpp>
#include <tao/pegtl/contrib/limit_depth.hpp>
#include <tao/pegtl/contrib/parse_tree.hpp>
#include <type_traits>

#include "base/limits.h"
#include "evaluator/problem/expression.h"

namespace kernseal::grammar {

// NOLINTNEXTLINE(google-build-using-namespace): a grammar is made of little else.
using namespace tao::pegtl;
using Node = parse_tree::node;

// A string literal as a template argument.
template <size_t N>
struct Text {
  // NOLINTNEXTLINE(google-explicit-constructor)
  constexpr Text(const char (&text)[N]) { std::copy_n(text, N, chars); }

  char chars[N] = {};
};

// A message quotes up to this much of the line where parsing ended.
inline constexpr size_t kQuotedBytes = 24;

// Never matches. It throws "expected WHAT, not '...'", which ParseTree catches.
template <Text kWhat>
struct Expected : success {
  template <typename Input>
  static bool match(Input& in) {
    const char* first = in.current();
    const char* last = first + std::min<size_t>(in.size(), kQuotedBytes);
    const std::string quoted(first, std::find(first, last, '\n'));

    const std::string where = in.empty() ? " at the end" : ", not '" + quoted + "'";
    throw parse_error(absl::StrCat("expected ", kWhat.chars, where), in);
  }
};

// The rule must match here. `kWhat` is what the message calls it.
template <typename Rule, Text kWhat>
struct Need : sor<Rule, Expected<kWhat>> {};

// A rule that derives from this becomes a node of the tree.
struct Kept {};
// A rule that derives from this counts toward limits::kExpressionDepth.
struct Nested {};

// clang-format off

// Tokens. A // comment counts as a blank.
struct NoBreakSpace : string<'\xC2', '\xA0'> {};
struct Blanks : star<sor<space, NoBreakSpace, seq<two<'/'>, until<eolf>>>> {};
template <typename Rule> struct Token : seq<Rule, Blanks> {};
template <char kChar> struct Mark : Token<one<kChar>> {};
template <typename Rule> struct Word : seq<Rule, not_at<identifier_other>, Blanks> {};

struct Expr;
struct NeedExpr : Need<Expr, "a number, a name or '('"> {};
struct Close : Need<Mark<')'>, "')'"> {};

// Names. That of a type may have several words.
struct Name : identifier, Kept {};
struct TypeName : list<identifier, plus<blank>>, Kept {};

// Numbers. C's suffixes are allowed, and change nothing.
struct Exponent : seq<one<'e', 'E'>, opt<one<'+', '-'>>, plus<digit>> {};
struct Fraction : sor<seq<plus<digit>, one<'.'>, star<digit>>, seq<one<'.'>, plus<digit>>> {};
struct Real : sor<seq<Fraction, opt<Exponent>>, seq<plus<digit>, Exponent>>, Kept {};
struct Integer : sor<seq<one<'0'>, one<'x', 'X'>, plus<xdigit>>, plus<digit>>, Kept {};
struct Literal : sor<Word<seq<Real, opt<one<'f', 'F'>>>>,
                     Word<seq<Integer, star<one<'u', 'U', 'l', 'L'>>>>> {};

// Operands. Arguments starts after the opening parenthesis.
struct SizeOfType : seq<Word<TAO_PEGTL_STRING("sizeof")>,
                        Mark<'('>, Need<Token<TypeName>, "a type">, Close>, Kept {};
struct Arguments : seq<opt<Expr, star<Mark<','>, NeedExpr>>, Need<Mark<')'>, "',' or ')'">> {};
struct Call : seq<Token<Name>, Mark<'('>, Arguments>, Kept {};
struct Prefix : one<'-', '+', '!', '~'>, Kept {};
struct Primary : sor<Literal, SizeOfType, Call, Token<Name>, seq<Mark<'('>, NeedExpr, Close>> {};
struct Operand : seq<star<Token<Prefix>>, Primary>, Kept {};

// Operators. The >>> that closes a launch is none.
// A Chain is flat, and ToExpression applies precedence.
struct Infix : seq<not_at<three<'>'>>,
                   sor<two<'<'>, two<'>'>, two<'&'>, two<'|'>,
                       seq<one<'<', '>', '=', '!'>, one<'='>>,
                       one<'+', '-', '*', '/', '%', '<', '>', '&', '|', '^'>>>, Kept {};
struct Chain : seq<Operand, star<Token<Infix>, Need<Operand, "a number, a name or '('">>>, Kept {};
struct Expr : seq<Chain,
                  opt<Mark<'?'>, NeedExpr, Need<Mark<':'>, "':'">, NeedExpr>>, Kept, Nested {};

// clang-format on

// These two tell PEGTL what Kept and Nested mean.
template <typename Rule>
struct Selector : std::conditional_t<std::is_base_of_v<Kept, Rule>, parse_tree::store_content,
                                     std::false_type> {};
template <typename Rule>
struct DepthLimit : std::conditional_t<std::is_base_of_v<Nested, Rule>,
                                       limit_depth<limits::kExpressionDepth>, nothing<Rule>> {};

// Returns a root whose children are the outermost Kept rules. The tree refers to `text`, which must
// outlive it. On failure, `line` is the line of the text at fault.
template <typename Rule>
absl::StatusOr<std::unique_ptr<Node>> ParseTree(const std::string& text, int& line) {
  memory_input<> input(text, "");
  try {
    std::unique_ptr<Node> root = parse_tree::parse<Rule, Selector, DepthLimit>(input);
    if (root == nullptr) return Invalid("cannot be parsed");
    return root;
  } catch (const parse_error& error) {
    line = static_cast<int>(error.positions().front().line);

    // Only Expected and DepthLimit throw.
    const std::string message(error.message());
    if (message.starts_with("expected")) return Invalid(message);
    return Invalid("nested more than ", limits::kExpressionDepth, " deep");
  }
}

// Converts an Expr node. Fails for too many operators, a number too large, or an unknown type.
absl::StatusOr<Expression> ToExpression(const Node& node);

}  // namespace kernseal::grammar
