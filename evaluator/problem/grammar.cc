#include "evaluator/problem/grammar.h"

#include <cmath>

#include "absl/strings/numbers.h"
#include "base/limits.h"
#include "evaluator/problem/type_names.h"

namespace kernseal {
namespace grammar {
namespace {

using Kind = Expression::Kind;
using Result = absl::StatusOr<Expression>;

struct WholeExpression : seq<Blanks, NeedExpr, Need<eof, "an operator">> {};

int Precedence(std::string_view op) {
  constexpr std::pair<std::string_view, int> kLevels[] = {
      {"||", 0}, {"&&", 1}, {"|", 2}, {"^", 3}, {"&", 4}, {"==", 5}, {"!=", 5},
      {"<<", 7}, {">>", 7}, {"+", 8}, {"-", 8}, {"*", 9}, {"/", 9},  {"%", 9}};
  for (const auto& [symbol, level] : kLevels) {
    if (symbol == op) return level;
  }
  return 6;
}

size_t CountOperators(const Node& node) {
  size_t count = node.is_type<Infix>() || node.is_type<Prefix>() ? 1 : 0;
  for (const auto& child : node.children) count += CountOperators(*child);
  return count;
}

Result Convert(const Node& node);

Result Combine(Kind kind, std::string symbol, const Node& node, size_t first_child) {
  Expression result{.kind = kind, .symbol = std::move(symbol)};
  for (size_t i = first_child; i < node.children.size(); ++i) {
    ASSIGN_OR_RETURN(result.operands.emplace_back(), Convert(*node.children[i]));
  }
  return result;
}

// Precedence climbing over a Chain's children, where operands and operators alternate.
Result Climb(const Node& chain, size_t& at, int least) {
  ASSIGN_OR_RETURN(Expression left, Convert(*chain.children[at++]));
  while (at < chain.children.size() && Precedence(chain.children[at]->string_view()) >= least) {
    Expression joined{.kind = Kind::kOperator, .symbol = chain.children[at++]->string()};
    joined.operands.push_back(std::move(left));
    ASSIGN_OR_RETURN(joined.operands.emplace_back(),
                     Climb(chain, at, Precedence(joined.symbol) + 1));
    left = std::move(joined);
  }
  return left;
}

Result ConvertLiteral(const Node& node) {
  const std::string text = node.string();
  if (node.is_type<Real>()) {
    if (double value = 0; absl::SimpleAtod(text, &value) && std::isfinite(value))
      return Expression{.literal = value};
  } else {
    const bool hex = text.find_first_of("xX") != std::string::npos;
    if (int64_t value = 0;
        hex ? absl::SimpleHexAtoi(text, &value) : absl::SimpleAtoi(text, &value)) {
      return Expression{.literal = value};
    }
  }
  return Invalid("the number ", text, " is too large");
}

Result Convert(const Node& node) {
  if (node.is_type<Integer>() || node.is_type<Real>()) return ConvertLiteral(node);
  if (node.is_type<Name>()) {
    const std::string name = node.string();
    if (name == "true" || name == "false") return Expression{.literal = int64_t{name == "true"}};
    return Expression{.kind = Kind::kName, .symbol = name};
  }
  if (node.is_type<SizeOfType>()) {
    ASSIGN_OR_RETURN(const DataType type, ParseDataType(node.children[0]->string()));
    return Expression{.literal = int64_t{SizeOf(type)}};
  }
  if (node.is_type<Call>()) return Combine(Kind::kCall, node.children[0]->string(), node, 1);
  if (node.is_type<Chain>()) {
    size_t at = 0;
    return Climb(node, at, 0);
  }
  if (node.is_type<Expr>() && node.children.size() == 3)
    return Combine(Kind::kOperator, "?", node, 0);
  ASSIGN_OR_RETURN(Expression result, Convert(*node.children.back()));
  for (size_t i = node.children.size() - 1; i-- > 0;) {
    Expression prefixed{.kind = Kind::kOperator, .symbol = node.children[i]->string()};
    prefixed.operands.push_back(std::move(result));
    result = std::move(prefixed);
  }
  return result;
}

}  // namespace

Result ToExpression(const Node& node) {
  if (CountOperators(node) > limits::kExpressionOperators)
    return Invalid("an expression has more than ", limits::kExpressionOperators, " operators");
  return Convert(node);
}

}  // namespace grammar

absl::StatusOr<Expression> Expression::Parse(const std::string& text) {
  int line = 0;
  ASSIGN_OR_RETURN(const auto root, grammar::ParseTree<grammar::WholeExpression>(text, line));
  return grammar::ToExpression(*root->children[0]);
}

}  // namespace kernseal
