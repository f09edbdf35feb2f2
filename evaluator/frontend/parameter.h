// A number as the bytes of a parameter. One that does not fit is an error.
#pragma once

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <string>

#include "base/status.h"
#include "kernseal/wire/launch.pb.h"

namespace kernseal {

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
  return Invalid(value, " does not fit ", is_signed ? "a signed " : "an unsigned ", bits, "-bit integer");
}

}  // namespace kernseal
