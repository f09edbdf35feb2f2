// The arithmetic of plans and problems: C's, on 64-bit integers and doubles, with overflow as an
// error.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "base/status.h"

namespace kernseal {

using Number = std::variant<int64_t, double>;
// The values of the names that an expression may use.
using Names = std::map<std::string, Number>;

double ToDouble(Number number);

// The shortest text that reads back as the same number. A whole double keeps its ".0".
std::string ToString(Number number);

// A parsed expression, as a tree that owns its operands. It does not refer to its text, and any
// number of threads may evaluate it. The default is the literal 0.
//
// Every failure is INVALID_ARGUMENT, with a message for whoever wrote the expression.
struct Expression {
  enum class Kind : uint8_t { kLiteral, kName, kCall, kOperator };

  static absl::StatusOr<Expression> Parse(const std::string& text);

  // Unknown names and functions show only here, and only in the operands that C would evaluate.
  absl::StatusOr<Number> Evaluate(const Names& names) const;

  // Fails unless the result is a whole number.
  absl::StatusOr<int64_t> EvaluateInteger(const Names& names) const;

  // The same for all spellings that differ only in spaces and redundant parentheses.
  std::string Text() const;

  Kind kind = Kind::kLiteral;
  Number literal = int64_t{0};
  // The name, function or operator. The conditional operator is "?", with three operands.
  std::string symbol;
  std::vector<Expression> operands;
};

// "unknown name 'x'", with the nearest of `known` or the list of them.
absl::Status UnknownName(const std::string& name, const std::vector<std::string>& known);

}  // namespace kernseal
