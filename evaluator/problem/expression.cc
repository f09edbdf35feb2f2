#include "evaluator/problem/expression.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <limits>
#include <optional>

#include "absl/strings/str_join.h"
#include "base/text.h"

namespace kernseal {
namespace {

using Result = absl::StatusOr<Number>;

Number Truth(bool value) { return int64_t{value}; }
bool IsInteger(Number number) { return std::holds_alternative<int64_t>(number); }

Result Finite(double value) {
  if (!std::isfinite(value)) return Invalid("the result is not a finite number");
  return value;
}

template <typename T>
std::optional<Number> Compare(const std::string& op, T a, T b) {
  if (op == "==") return Truth(a == b);
  if (op == "!=") return Truth(a != b);
  if (op == "<") return Truth(a < b);
  if (op == "<=") return Truth(a <= b);
  if (op == ">") return Truth(a > b);
  if (op == ">=") return Truth(a >= b);
  if (op == "min") return std::min(a, b);
  if (op == "max") return std::max(a, b);
  return std::nullopt;
}

Result OnIntegers(const std::string& op, int64_t a, int64_t b) {
  if (const auto result = Compare(op, a, b)) return *result;
  if (op == "&") return a & b;
  if (op == "|") return a | b;
  if (op == "^") return a ^ b;
  if ((op == "<<" || op == ">>") && (b < 0 || b > 62))
    return Invalid("a shift by ", b, " is outside 0 to 62");
  if (op == ">>") return a >> b;
  int64_t result = 0;
  if (op == "/" || op == "%" || op == "cdiv") {
    if (b == 0) return Invalid("division by zero");
    if (b != -1 || a != std::numeric_limits<int64_t>::min()) {
      return op == "%" ? a % b : a / b + (op == "cdiv" && a % b != 0 && (a < 0) == (b < 0));
    }
  } else if (!(op == "+" ? __builtin_add_overflow(a, b, &result)
               : op == "-"
                   ? __builtin_sub_overflow(a, b, &result)
                   : __builtin_mul_overflow(a, op == "<<" ? int64_t{1} << b : b, &result))) {
    return result;
  }
  return Invalid(a, " ", op, " ", b, " overflows 64 bits");
}

Result Binary(const std::string& op, Number left, Number right) {
  if (IsInteger(left) && IsInteger(right))
    return OnIntegers(op, std::get<int64_t>(left), std::get<int64_t>(right));
  const double a = ToDouble(left);
  const double b = ToDouble(right);
  if (const auto result = Compare(op, a, b)) return *result;
  if (op == "+") return Finite(a + b);
  if (op == "-") return Finite(a - b);
  if (op == "*") return Finite(a * b);
  if (op == "/") return b == 0 ? Invalid("division by zero") : Finite(a / b);
  return Invalid("'", op, "' needs integers, not ", ToString(left), " and ", ToString(right));
}

Result Unary(const std::string& op, Number value) {
  if (op == "!") return Truth(ToDouble(value) == 0);
  if (op == "~") return Binary("^", value, int64_t{-1});
  return Binary(op, int64_t{0}, value);
}

Result Call(const std::string& function, const std::vector<Number>& arguments) {
  if (function == "min" || function == "max") {
    if (arguments.size() < 2) return Invalid(function, " takes two or more arguments");
    Number result = arguments[0];
    for (const Number argument : arguments) {
      ASSIGN_OR_RETURN(result, Binary(function, result, argument));
    }
    return result;
  }
  if (function == "cdiv") {
    return arguments.size() == 2 ? Binary(function, arguments[0], arguments[1])
                                 : Invalid("cdiv takes two arguments");
  }
  if (function != "sqrt" && function != "next_pow2") {
    return Invalid("unknown function '", function,
                   "'; the functions are min, max, cdiv, next_pow2, sqrt and sizeof");
  }
  if (arguments.size() != 1) return Invalid(function, " takes one argument");
  if (function == "sqrt") return Finite(std::sqrt(ToDouble(arguments[0])));
  const int64_t* value = std::get_if<int64_t>(arguments.data());
  if (value == nullptr || *value < 0 || *value > int64_t{1} << 62)
    return Invalid("next_pow2 needs an integer in 0 to 2^62");
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(*value)));
}

// The operators that leave an operand unevaluated.
Result Choose(const Expression& expression, const Names& names) {
  ASSIGN_OR_RETURN(const Number first, expression.operands[0].Evaluate(names));
  const bool holds = ToDouble(first) != 0;
  if (expression.symbol == "?") return expression.operands[holds ? 1 : 2].Evaluate(names);
  if (holds == (expression.symbol == "||")) return Truth(holds);
  ASSIGN_OR_RETURN(const Number second, expression.operands[1].Evaluate(names));
  return Truth(ToDouble(second) != 0);
}

}  // namespace

double ToDouble(Number number) {
  return std::visit([](auto value) { return static_cast<double>(value); }, number);
}

std::string ToString(Number number) {
  char text[32];
  const std::string digits(
      text, std::visit([&](auto v) { return std::to_chars(text, std::end(text), v).ptr; }, number));
  return IsInteger(number) || digits.find_first_of(".en") != std::string::npos ? digits
                                                                               : digits + ".0";
}

absl::Status UnknownName(const std::string& name, const std::vector<std::string>& known) {
  const std::string hint = Suggestion(name, known);
  return Invalid("unknown name '", name, "'.",
                 hint.empty() ? " The names are: " + absl::StrJoin(known, ", ") : hint);
}

Result Expression::Evaluate(const Names& names) const {
  if (kind == Kind::kLiteral) return literal;
  if (kind == Kind::kName) {
    if (const auto found = names.find(symbol); found != names.end()) return found->second;
    std::vector<std::string> known;
    for (const auto& [name, value] : names) known.push_back(name);
    return UnknownName(symbol, known);
  }
  if (symbol == "?" || symbol == "&&" || symbol == "||") return Choose(*this, names);
  std::vector<Number> values;
  for (const Expression& operand : operands) {
    ASSIGN_OR_RETURN(values.emplace_back(), operand.Evaluate(names));
  }
  if (kind == Kind::kCall) return Call(symbol, values);
  return values.size() == 1 ? Unary(symbol, values[0]) : Binary(symbol, values[0], values[1]);
}

absl::StatusOr<int64_t> Expression::EvaluateInteger(const Names& names) const {
  ASSIGN_OR_RETURN(const Number value, Evaluate(names));
  if (IsInteger(value)) return std::get<int64_t>(value);
  const double real = ToDouble(value);
  if (real == std::trunc(real) && std::abs(real) <= 0x1p53) return static_cast<int64_t>(real);
  return Invalid(Text(), " is ", real, ", where a whole number is needed");
}

std::string Expression::Text() const {
  if (kind == Kind::kLiteral) return ToString(literal);
  if (kind == Kind::kName) return symbol;
  std::vector<std::string> parts;
  for (const Expression& operand : operands) {
    const bool enclose = kind == Kind::kOperator && operand.kind == Kind::kOperator;
    parts.push_back(enclose ? "(" + operand.Text() + ")" : operand.Text());
  }
  if (kind == Kind::kCall) return absl::StrCat(symbol, "(", absl::StrJoin(parts, ", "), ")");
  if (parts.size() == 1) return symbol + parts[0];
  return absl::StrCat(parts[0], " ", symbol, " ", parts[1],
                      parts.size() == 3 ? " : " + parts[2] : "");
}

}  // namespace kernseal
