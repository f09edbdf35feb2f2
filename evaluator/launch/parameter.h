// The parameters of kernels and launchers. A number that does not fit one is an error.
#pragma once

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <string>

#include "base/status.h"
#include "kernseal/wire/launch.pb.h"

namespace kernseal {

// Such as "k<2>" for "k<2>(float*)".
inline std::string WithoutParameters(const std::string& function) {
  for (size_t at = function.size(), depth = 0; function.ends_with(')') && at-- > 0;) {
    depth += function[at] == ')' ? 1 : 0;
    if (function[at] == '(' && --depth == 0) return function.substr(0, at);
  }
  return function;
}

template <typename T>
std::string BytesOf(T value, size_t count = sizeof(T)) {
  return {reinterpret_cast<const char*>(&value), std::min(count, sizeof value)};
}

inline absl::StatusOr<std::string> EncodeReal(double value, const wire::Parameter& parameter) {
  if (parameter.bytes() == sizeof(double)) return BytesOf(value);
  if (std::abs(value) > FLT_MAX) return Invalid(value, " does not fit a float");
  return BytesOf(static_cast<float>(value));
}

inline absl::StatusOr<std::string> EncodeInteger(int64_t value, const wire::Parameter& parameter) {
  const bool is_signed = parameter.kind() == wire::PARAMETER_KIND_SIGNED;
  const bool is_bool = parameter.kind() == wire::PARAMETER_KIND_BOOL;
  const uint32_t bits = 8 * std::clamp(parameter.bytes(), 1U, 8U);
  const int64_t beyond = value >> std::min(is_bool ? 1 : bits - is_signed, 63U);
  if (beyond == 0 || (is_signed && beyond == -1)) return BytesOf(value, parameter.bytes());
  if (is_bool) return Invalid(value, " does not fit a bool");
  return Invalid(value, " does not fit ", is_signed ? "a signed " : "an unsigned ", bits,
                 "-bit integer");
}

}  // namespace kernseal
