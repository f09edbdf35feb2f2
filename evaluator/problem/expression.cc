// Evaluates and prints expressions. grammar.cc parses them.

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

// 2^62 is the largest power of two in an int64_t.
constexpr int kLargestShift = 62;
// A double beyond this is whole only because it has run out of digits.
constexpr double kLargestExactInteger = 0x1p53;

Number Truth(bool value) { return int64_t{value}; }
bool IsTrue(Number number) { return ToDouble(number) != 0; }
bool IsInteger(Number number) { return std::holds_alternative<int64_t>(number); }

Result Finite(double value) {
  if (!std::isfinite(value)) return Invalid("the result is not a finite number");
  return value;
}

absl::Status Overflow(const std::string& op, int64_t a, int64_t b) {
  return Invalid(a, " ", op, " ", b, " overflows 64 bits");
}

// The operations that only compare their operands. Empty for any other.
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

// For << and >>.
Result Shift(const std::string& op, int64_t a, int64_t b) {
  if (b < 0 || b > kLargestShift) {
    return Invalid("a shift by ", b, " is outside 0 to ", kLargestShift);
  }
  if (op == ">>") return a >> b;

  int64_t result = 0;
  if (__builtin_mul_overflow(a, int64_t{1} << b, &result)) return Overflow(op, a, b);
  return result;
}

// For /, % and cdiv.
Result Divide(const std::string& op, int64_t a, int64_t b) {
  if (b == 0) return Invalid("division by zero");
  if (a == std::numeric_limits<int64_t>::min() && b == -1) return Overflow(op, a, b);
  if (op == "%") return a % b;

  // Division rounds toward zero, which for a negative quotient is already up.
  const bool rounded_down = a % b != 0 && (a < 0) == (b < 0);
  if (op == "cdiv" && rounded_down) return a / b + 1;
  return a / b;
}

Result OnIntegers(const std::string& op, int64_t a, int64_t b) {
  if (const std::optional<Number> compared = Compare(op, a, b)) return *compared;
  if (op == "&") return a & b;
  if (op == "|") return a | b;
  if (op == "^") return a ^ b;
  if (op == "<<" || op == ">>") return Shift(op, a, b);
  if (op == "/" || op == "%" || op == "cdiv") return Divide(op, a, b);

  int64_t result = 0;
  bool overflows = false;
  if (op == "+") {
    overflows = __builtin_add_overflow(a, b, &result);
  } else if (op == "-") {
    overflows = __builtin_sub_overflow(a, b, &result);
  } else {
    overflows = __builtin_mul_overflow(a, b, &result);
  }

  if (overflows) return Overflow(op, a, b);
  return result;
}

// As in C, one double makes both operands doubles.
Result Binary(const std::string& op, Number left, Number right) {
  if (IsInteger(left) && IsInteger(right)) {
    return OnIntegers(op, std::get<int64_t>(left), std::get<int64_t>(right));
  }

  const double a = ToDouble(left);
  const double b = ToDouble(right);
  if (const std::optional<Number> compared = Compare(op, a, b)) return *compared;
  if (op == "+") return Finite(a + b);
  if (op == "-") return Finite(a - b);
  if (op == "*") return Finite(a * b);
  if (op == "/") {
    if (b == 0) return Invalid("division by zero");
    return Finite(a / b);
  }

  return Invalid("'", op, "' needs integers, not ", ToString(left), " and ", ToString(right));
}

Result Unary(const std::string& op, Number value) {
  if (op == "!") return Truth(!IsTrue(value));
  if (op == "~") return Binary("^", value, int64_t{-1});
  return Binary(op, int64_t{0}, value);
}

Result MinOrMax(const std::string& function, const std::vector<Number>& arguments) {
  if (arguments.size() < 2) return Invalid(function, " takes two or more arguments");

  Number extreme = arguments[0];
  for (const Number argument : arguments) {
    ASSIGN_OR_RETURN(extreme, Binary(function, extreme, argument));
  }
  return extreme;
}

Result NextPowerOfTwo(Number number) {
  constexpr int64_t kLargestPower = int64_t{1} << kLargestShift;
  const int64_t* value = std::get_if<int64_t>(&number);
  if (value == nullptr || *value < 0 || *value > kLargestPower) {
    return Invalid("next_pow2 needs an integer in 0 to 2^", kLargestShift);
  }

  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(*value)));
}

// sizeof is not here, because parsing has made a literal of it.
Result Call(const std::string& function, const std::vector<Number>& arguments) {
  if (function == "min" || function == "max") return MinOrMax(function, arguments);

  if (function == "cdiv") {
    if (arguments.size() != 2) return Invalid("cdiv takes two arguments");
    return Binary(function, arguments[0], arguments[1]);
  }

  if (function == "sqrt" || function == "next_pow2") {
    if (arguments.size() != 1) return Invalid(function, " takes one argument");
    if (function == "next_pow2") return NextPowerOfTwo(arguments[0]);
    return Finite(std::sqrt(ToDouble(arguments[0])));
  }

  return Invalid("unknown function '", function,
                 "'; the functions are min, max, cdiv, next_pow2, sqrt and sizeof");
}

// For ?:, && and ||, which leave an operand unevaluated.
Result ShortCircuit(const Expression& expression, const Names& names) {
  const std::string& op = expression.symbol;
  ASSIGN_OR_RETURN(const Number first, expression.operands[0].Evaluate(names));
  const bool holds = IsTrue(first);

  if (op == "?") return expression.operands[holds ? 1 : 2].Evaluate(names);
  if (op == "||" && holds) return Truth(true);
  if (op == "&&" && !holds) return Truth(false);

  ASSIGN_OR_RETURN(const Number second, expression.operands[1].Evaluate(names));
  return Truth(IsTrue(second));
}

Result LookUp(const std::string& name, const Names& names) {
  const auto found = names.find(name);
  if (found != names.end()) return found->second;

  std::vector<std::string> known;
  for (const auto& [other, value] : names) known.push_back(other);
  return UnknownName(name, known);
}

template <typename T>
std::string ShortestText(T value) {
  char buffer[32];  // A double takes at most 24.
  const std::to_chars_result written = std::to_chars(buffer, std::end(buffer), value);
  return std::string(buffer, written.ptr);
}

}  // namespace

double ToDouble(Number number) {
  return std::visit([](auto value) { return static_cast<double>(value); }, number);
}

std::string ToString(Number number) {
  if (IsInteger(number)) return ShortestText(std::get<int64_t>(number));

  // A point, an exponent, or the 'n' of "inf" and "nan" already shows that it is a double.
  const std::string text = ShortestText(std::get<double>(number));
  const bool looks_like_integer = text.find_first_of(".en") == std::string::npos;
  return looks_like_integer ? text + ".0" : text;
}

absl::Status UnknownName(const std::string& name, const std::vector<std::string>& known) {
  std::string hint = Suggestion(name, known);
  if (hint.empty()) hint = " The names are: " + absl::StrJoin(known, ", ");
  return Invalid("unknown name '", name, "'.", hint);
}

Result Expression::Evaluate(const Names& names) const {
  if (kind == Kind::kLiteral) return literal;
  if (kind == Kind::kName) return LookUp(symbol, names);
  if (symbol == "?" || symbol == "&&" || symbol == "||") return ShortCircuit(*this, names);

  std::vector<Number> values;
  for (const Expression& operand : operands) {
    ASSIGN_OR_RETURN(const Number value, operand.Evaluate(names));
    values.push_back(value);
  }

  if (kind == Kind::kCall) return Call(symbol, values);
  if (values.size() == 1) return Unary(symbol, values[0]);
  return Binary(symbol, values[0], values[1]);
}

absl::StatusOr<int64_t> Expression::EvaluateInteger(const Names& names) const {
  ASSIGN_OR_RETURN(const Number value, Evaluate(names));
  if (IsInteger(value)) return std::get<int64_t>(value);

  const double real = ToDouble(value);
  const bool is_whole = real == std::trunc(real) && std::abs(real) <= kLargestExactInteger;
  if (!is_whole) return Invalid(Text(), " is ", real, ", where a whole number is needed");
  return static_cast<int64_t>(real);
}

// Digests of problems hold this text, so its form is fixed.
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
  if (parts.size() == 3) return absl::StrCat(parts[0], " ", symbol, " ", parts[1], " : ", parts[2]);
  return absl::StrCat(parts[0], " ", symbol, " ", parts[1]);
}

}  // namespace kernseal
