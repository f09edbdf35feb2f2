// Element types and input distributions.
//
// NVRTC compiles this file for the device too, so it can include no other header of ours.
#pragma once

#include <cstdint>

namespace kernseal {

// The floating-point types come first. Digests hold these numbers, so the order is fixed.
enum class DataType : uint8_t {
  kF64,
  kF32,
  kF16,
  kBf16,
  kE4m3,
  kE5m2,
  kI8,
  kU8,
  kI16,
  kI32,
  kU32,
  kI64
};

constexpr bool IsFloat(DataType type) { return type <= DataType::kE5m2; }

// In bytes.
constexpr int SizeOf(DataType type) {
  switch (type) {
    case DataType::kF64:
    case DataType::kI64:
      return 8;
    case DataType::kF32:
    case DataType::kI32:
    case DataType::kU32:
      return 4;
    case DataType::kF16:
    case DataType::kBf16:
    case DataType::kI16:
      return 2;
    default:
      return 1;
  }
}

// What rounding to a floating-point type depends on.
struct FloatFormat {
  // Without the implicit leading bit.
  int mantissa_bits;
  // Of the smallest normal value.
  int min_exponent;
  // The largest finite value.
  double max;
};

// An integer type gets the format of f64.
constexpr FloatFormat FormatOf(DataType type) {
  switch (type) {
    case DataType::kF32:
      return {23, -126, 0x1.fffffep127};
    case DataType::kF16:
      return {10, -14, 65504};
    case DataType::kBf16:
      return {7, -126, 0x1.fep127};
    case DataType::kE4m3:
      return {3, -6, 448};
    case DataType::kE5m2:
      return {2, -14, 57344};
    default:
      return {52, -1022, 0x1.fffffffffffffp1023};
  }
}

// How one input is drawn under one profile. docs/problems.md explains each field.
struct Distribution {
  float mean = 0;
  // The key `std`.
  float deviation = 1;
  float row_octaves = 0;
  float column_octaves = 0;
  float element_octaves = 0;
  float row_shift = 0;
  float cluster_width = 0.001F;
  float cancel = 0;
  float rare_share = 0;
  float rare_scale = 1;
  float rare_value = 0;
  int clusters = 0;
  bool uniform = false;
  // Whether a rare element becomes rare_value, instead of being multiplied by rare_scale.
  bool replace_rare = false;
};

}  // namespace kernseal
