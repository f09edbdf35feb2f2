// The parameters of kernels and launchers. A number that does not fit one is an error.
#pragma once

#include <algorithm>
#include <cfloat>
#include <climits>
#include <cmath>
#include <cstdint>
#include <string>

#include "base/status.h"
#include "kernseal/wire/launch.pb.h"

namespace kernseal {

// Such as "k<2>" for "k<2>(float*)". A name without a list of parameters stays as it is.
inline std::string WithoutParameters(const std::string& function) {
  if (!function.ends_with(')')) return function;

  // Goes back to the parenthesis that the last one closes.
  size_t depth = 0;
  for (size_t end = function.size(); end > 0; --end) {
    const size_t at = end - 1;
    if (function[at] == ')') ++depth;
    if (function[at] == '(') --depth;
    if (depth == 0) return function.substr(0, at);
  }
  return function;
}

// The first `count` bytes of the value in memory, and no more than it has.
template <typename T>
std::string BytesOf(T value, size_t count = sizeof(T)) {
  return {reinterpret_cast<const char*>(&value), std::min(count, sizeof value)};
}

// As a double if the parameter has that size, and otherwise as a float. INVALID_ARGUMENT if it is
// too large for that.
inline absl::StatusOr<std::string> EncodeReal(double value, const wire::Parameter& parameter) {
  if (parameter.bytes() == sizeof(double)) return BytesOf(value);

  if (std::abs(value) > FLT_MAX) return Invalid(value, " does not fit a float");
  return BytesOf(static_cast<float>(value));
}

// INVALID_ARGUMENT if the parameter's type cannot hold the value.
inline absl::StatusOr<std::string> EncodeInteger(int64_t value, const wire::Parameter& parameter) {
  constexpr uint32_t kMostBytes = sizeof value;
  constexpr uint32_t kLongestShift = kMostBytes * CHAR_BIT - 1;

  if (parameter.kind() == wire::PARAMETER_KIND_BOOL) {
    if (value != 0 && value != 1) return Invalid(value, " does not fit a bool");
    return BytesOf(value, parameter.bytes());
  }

  const bool is_signed = parameter.kind() == wire::PARAMETER_KIND_SIGNED;
  const uint32_t bits = CHAR_BIT * std::clamp(parameter.bytes(), 1U, kMostBytes);
  const uint32_t magnitude_bits = is_signed ? bits - 1 : bits;

  // Above its magnitude, a number that fits has only copies of its sign.
  const int64_t high_bits = value >> std::min(magnitude_bits, kLongestShift);
  const bool fits = high_bits == 0 || (is_signed && high_bits == -1);
  if (fits) return BytesOf(value, parameter.bytes());

  const char* kind = is_signed ? "a signed " : "an unsigned ";
  return Invalid(value, " does not fit ", kind, bits, "-bit integer");
}

}  // namespace kernseal
