// The grammar of expressions, which the grammar of plans extends. Every token takes the blanks
// after it.
#pragma once

#include <algorithm>
#include <memory>
#include <tao/pegtl.hpp>
#include <tao/pegtl/contrib/limit_depth.hpp>
#include <tao/pegtl/contrib/parse_tree.hpp>

#include "base/limits.h"
#include "evaluator/problem/expression.h"

namespace kernseal::grammar {

using namespace tao::pegtl;  // NOLINT(google-build-using-namespace): a grammar is made of little
                             // else.
using Node = parse_tree::node;

template <size_t N>
struct Text {
  constexpr Text(const char (&text)[N]) {
    std::copy_n(text, N, chars);
  }  // NOLINT(google-explicit-constructor)
  char chars[N] = {};
};

template <Text kWhat>
struct Expected : success {
  template <typename Input>
  static bool match(Input& in) {
    const std::string rest(
        in.current(),
        std::find(in.current(), in.current() + std::min<size_t>(in.size(), 24), '\n'));
    throw parse_error(
        absl::StrCat("expected ", kWhat.chars, in.empty() ? " at the end" : ", not '" + rest + "'"),
        in);
  }
};
template <typename Rule, Text kWhat>
struct Need : sor<Rule, Expected<kWhat>> {};

// Rules derived from Kept become nodes of the tree, and those derived from Nested count toward
// limits::kExpressionDepth.
struct Kept {};
struct Nested {};

// clang-format off
struct NoBreakSpace : string<'\xC2', '\xA0'> {};
struct Blanks : star<sor<space, NoBreakSpace, seq<two<'/'>, until<eolf>>>> {};
template <typename Rule> struct Token : seq<Rule, Blanks> {};
template <char kChar> struct Mark : Token<one<kChar>> {};
template <typename Rule> struct Word : seq<Rule, not_at<identifier_other>, Blanks> {};

struct Expr;
struct NeedExpr : Need<Expr, "a number, a name or '('"> {};
struct Close : Need<Mark<')'>, "')'"> {};
struct Name : identifier, Kept {};
struct TypeName : list<identifier, plus<blank>>, Kept {};
struct Exponent : seq<one<'e', 'E'>, opt<one<'+', '-'>>, plus<digit>> {};
struct Fraction : sor<seq<plus<digit>, one<'.'>, star<digit>>, seq<one<'.'>, plus<digit>>> {};
struct Real : sor<seq<Fraction, opt<Exponent>>, seq<plus<digit>, Exponent>>, Kept {};
struct Integer : sor<seq<one<'0'>, one<'x', 'X'>, plus<xdigit>>, plus<digit>>, Kept {};
struct Literal : sor<Word<seq<Real, opt<one<'f', 'F'>>>>, Word<seq<Integer, star<one<'u', 'U', 'l', 'L'>>>>> {};
struct SizeOfType : seq<Word<TAO_PEGTL_STRING("sizeof")>, Mark<'('>, Need<Token<TypeName>, "a type">, Close>, Kept {};
struct Arguments : seq<opt<Expr, star<Mark<','>, NeedExpr>>, Need<Mark<')'>, "',' or ')'">> {};
struct Call : seq<Token<Name>, Mark<'('>, Arguments>, Kept {};
struct Prefix : one<'-', '+', '!', '~'>, Kept {};
struct Primary : sor<Literal, SizeOfType, Call, Token<Name>, seq<Mark<'('>, NeedExpr, Close>> {};
struct Operand : seq<star<Token<Prefix>>, Primary>, Kept {};
struct Infix : seq<not_at<three<'>'>>,
                   sor<two<'<'>, two<'>'>, two<'&'>, two<'|'>, seq<one<'<', '>', '=', '!'>, one<'='>>,
                       one<'+', '-', '*', '/', '%', '<', '>', '&', '|', '^'>>>, Kept {};
struct Chain : seq<Operand, star<Token<Infix>, Need<Operand, "a number, a name or '('">>>, Kept {};
struct Expr : seq<Chain, opt<Mark<'?'>, NeedExpr, Need<Mark<':'>, "':'">, NeedExpr>>, Kept, Nested {};
// clang-format on

template <typename Rule>
struct Selector : std::conditional_t<std::is_base_of_v<Kept, Rule>, parse_tree::store_content,
                                     std::false_type> {};
template <typename Rule>
struct DepthLimit : std::conditional_t<std::is_base_of_v<Nested, Rule>,
                                       limit_depth<limits::kExpressionDepth>, nothing<Rule>> {};

// The tree refers to `text`. On failure, `line` is the line of the text at fault.
template <typename Rule>
absl::StatusOr<std::unique_ptr<Node>> ParseTree(const std::string& text, int& line) {
  memory_input<> input(text, "");
  try {
    std::unique_ptr<Node> root = parse_tree::parse<Rule, Selector, DepthLimit>(input);
    if (root == nullptr) return Invalid("cannot be parsed");
    return root;
  } catch (const parse_error& error) {
    line = static_cast<int>(error.positions().front().line);
    const std::string message(error.message());
    return message.starts_with("expected")
               ? Invalid(message)
               : Invalid("nested more than ", limits::kExpressionDepth, " deep");
  }
}

// Converts an Expr node.
absl::StatusOr<Expression> ToExpression(const Node& node);

}  // namespace kernseal::grammar
