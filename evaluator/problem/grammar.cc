#include "evaluator/problem/grammar.h"

#include <cmath>
#include <string_view>
#include <utility>

#include "absl/strings/numbers.h"
#include "base/limits.h"
#include "evaluator/problem/type_names.h"

namespace kernseal {
namespace grammar {
namespace {

using Kind = Expression::Kind;
using Result = absl::StatusOr<Expression>;

struct WholeExpression : seq<Blanks, NeedExpr, Need<eof, "an operator">> {};

constexpr int kLowestPrecedence = 0;

// Of an Infix, as in C. A higher one binds more tightly.
int Precedence(std::string_view op) {
  if (op == "*" || op == "/" || op == "%") return 9;
  if (op == "+" || op == "-") return 8;
  if (op == "<<" || op == ">>") return 7;
  if (op == "<" || op == "<=" || op == ">" || op == ">=") return 6;
  if (op == "==" || op == "!=") return 5;
  if (op == "&") return 4;
  if (op == "^") return 3;
  if (op == "|") return 2;
  if (op == "&&") return 1;
  return kLowestPrecedence;  // Only || is left.
}

size_t CountOperators(const Node& node) {
  const bool is_operator = node.is_type<Infix>() || node.is_type<Prefix>();
  size_t count = is_operator ? 1 : 0;
  for (const auto& child : node.children) count += CountOperators(*child);
  return count;
}

Result Convert(const Node& node);

absl::Status TooLarge(const std::string& number) {
  return Invalid("the number ", number, " is too large");
}

Result ConvertInteger(const std::string& text) {
  const bool is_hex = text.find_first_of("xX") != std::string::npos;
  int64_t value = 0;
  const bool fits = is_hex ? absl::SimpleHexAtoi(text, &value) : absl::SimpleAtoi(text, &value);
  if (!fits) return TooLarge(text);
  return Expression{.literal = value};
}

Result ConvertReal(const std::string& text) {
  double value = 0;
  if (!absl::SimpleAtod(text, &value) || !std::isfinite(value)) return TooLarge(text);
  return Expression{.literal = value};
}

Expression ConvertName(const std::string& name) {
  if (name == "true") return Expression{.literal = int64_t{1}};
  if (name == "false") return Expression{.literal = int64_t{0}};
  return Expression{.kind = Kind::kName, .symbol = name};
}

Result ConvertSizeOf(const Node& node) {
  ASSIGN_OR_RETURN(const DataType type, ParseDataType(node.children[0]->string()));
  return Expression{.literal = int64_t{SizeOf(type)}};
}

// Gives `expression` the node's children as its operands, from `first_child` on.
Result WithOperands(Expression expression, const Node& node, size_t first_child) {
  for (size_t i = first_child; i < node.children.size(); ++i) {
    ASSIGN_OR_RETURN(Expression operand, Convert(*node.children[i]));
    expression.operands.push_back(std::move(operand));
  }
  return expression;
}

// The first child is the function's name.
Result ConvertCall(const Node& node) {
  Expression call{.kind = Kind::kCall, .symbol = node.children[0]->string()};
  return WithOperands(std::move(call), node, /*first_child=*/1);
}

// The children are any prefixes, and then what they apply to.
Result ConvertOperand(const Node& node) {
  ASSIGN_OR_RETURN(Expression operand, Convert(*node.children.back()));

  const size_t prefixes = node.children.size() - 1;
  for (size_t i = prefixes; i > 0; --i) {
    Expression prefixed{.kind = Kind::kOperator, .symbol = node.children[i - 1]->string()};
    prefixed.operands.push_back(std::move(operand));
    operand = std::move(prefixed);
  }
  return operand;
}

// Precedence climbing over a Chain's children, where operands and operators alternate. It starts at
// the operand `next`, and leaves that at the first operator whose precedence is under `least`.
Result Climb(const Node& chain, size_t& next, int least) {
  ASSIGN_OR_RETURN(Expression left, Convert(*chain.children[next]));
  ++next;

  while (next < chain.children.size()) {
    const std::string op = chain.children[next]->string();
    const int precedence = Precedence(op);
    if (precedence < least) break;

    ++next;
    ASSIGN_OR_RETURN(Expression right, Climb(chain, next, precedence + 1));

    Expression joined{.kind = Kind::kOperator, .symbol = op};
    joined.operands.push_back(std::move(left));
    joined.operands.push_back(std::move(right));
    left = std::move(joined);
  }
  return left;
}

Result ConvertChain(const Node& node) {
  size_t next = 0;
  return Climb(node, next, kLowestPrecedence);
}

// The children are a Chain alone, or the three operands of ?:.
Result ConvertExpr(const Node& node) {
  if (node.children.size() == 1) return Convert(*node.children[0]);

  Expression conditional{.kind = Kind::kOperator, .symbol = "?"};
  return WithOperands(std::move(conditional), node, /*first_child=*/0);
}

Result Convert(const Node& node) {
  if (node.is_type<Integer>()) return ConvertInteger(node.string());
  if (node.is_type<Real>()) return ConvertReal(node.string());
  if (node.is_type<Name>()) return ConvertName(node.string());
  if (node.is_type<SizeOfType>()) return ConvertSizeOf(node);
  if (node.is_type<Call>()) return ConvertCall(node);
  if (node.is_type<Chain>()) return ConvertChain(node);
  if (node.is_type<Expr>()) return ConvertExpr(node);
  return ConvertOperand(node);
}

}  // namespace

Result ToExpression(const Node& node) {
  if (CountOperators(node) > limits::kExpressionOperators) {
    return Invalid("an expression has more than ", limits::kExpressionOperators, " operators");
  }
  return Convert(node);
}

}  // namespace grammar

absl::StatusOr<Expression> Expression::Parse(const std::string& text) {
  int unused_line = 0;
  ASSIGN_OR_RETURN(const auto root,
                   grammar::ParseTree<grammar::WholeExpression>(text, unused_line));
  return grammar::ToExpression(*root->children[0]);
}

}  // namespace kernseal
