// Reading, writing and rounding every element type, through doubles.
#pragma once

#include "evaluator/device/kernels/arguments.h"

// Spreads the indices below `count` over all the threads of the grid, however many there are.
#define FOR_EACH(index, count)                                                                    \
  for (uint64_t index = blockIdx.x * uint64_t{blockDim.x} + threadIdx.x; index < uint64_t(count); \
       index += uint64_t{gridDim.x} * blockDim.x)

namespace kernseal {

constexpr int kWarpLanes = 32;

// The layout of a double.
constexpr int kDoubleMantissaBits = 52;
constexpr int kDoubleExponentMask = 0x7FF;
constexpr int kDoubleBias = 1023;
constexpr int kDoubleMinExponent = -1022;

template <typename T>
__device__ T* At(Address address) {
  return reinterpret_cast<T*>(address);
}

// For exponents from -1022 to 1023.
__device__ inline double PowerOfTwo(int exponent) {
  const long long field = exponent + kDoubleBias;
  return __longlong_as_double(field << kDoubleMantissaBits);
}

__device__ inline int ExponentOf(double value) {
  const long long field =
      (__double_as_longlong(value) >> kDoubleMantissaBits) & kDoubleExponentMask;
  return static_cast<int>(field) - kDoubleBias;
}

// The exponent of the format's last bit near `value`, but no less than PowerOfTwo takes.
__device__ inline int LastBit(double value, FloatFormat format) {
  const int exponent = max(ExponentOf(value), format.min_exponent);
  return max(exponent - format.mantissa_bits, kDoubleMinExponent);
}

// The most that rounding to the format can move a number near `value`.
__device__ inline double HalfStep(double value, FloatFormat format) {
  return 0.5 * PowerOfTwo(LastBit(value, format));
}

// To nearest, ties to even, with no upper bound.
__device__ inline double RoundToFormat(double value, FloatFormat format) {
  if (!isfinite(value) || format.mantissa_bits >= kDoubleMantissaBits) return value;

  const int last = LastBit(value, format);
  return rint(value * PowerOfTwo(-last)) * PowerOfTwo(last);
}

// The value that a correct kernel stores. e4m3 has no infinity, and saturates.
__device__ inline double RoundToType(double value, DataType type) {
  if (!IsFloat(type)) return value;

  const FloatFormat format = FormatOf(type);
  const double rounded = RoundToFormat(value, format);
  if (!(fabs(rounded) > format.max)) return rounded;

  const double overflow = type == DataType::kE4m3 ? format.max : double{INFINITY};
  return copysign(overflow, rounded);
}

// For the floating-point types of 8 and 16 bits.
__device__ inline double DecodeSmall(unsigned bits, DataType type) {
  const FloatFormat format = FormatOf(type);
  const unsigned sign = 1U << (8 * SizeOf(type) - 1);
  const unsigned field = (bits & (sign - 1)) >> format.mantissa_bits;
  const unsigned fraction = bits & ((1U << format.mantissa_bits) - 1);

  // A subnormal value has no leading 1, and the exponent of the smallest normal one.
  const unsigned units = field == 0 ? fraction : fraction | 1U << format.mantissa_bits;
  const int exponent = max(static_cast<int>(field), 1) - 1 + format.min_exponent;
  double value = units * PowerOfTwo(exponent - format.mantissa_bits);

  if (value > format.max) value = fraction == 0 ? INFINITY : NAN;
  return (bits & sign) != 0 ? -value : value;
}

// The reverse of DecodeSmall. It rounds as RoundToType does.
__device__ inline unsigned EncodeSmall(double value, DataType type) {
  const FloatFormat format = FormatOf(type);
  const unsigned sign = 1U << (8 * SizeOf(type) - 1);
  if (isnan(value)) return sign - 1;

  double size = fabs(RoundToType(value, type));
  // An infinity has the bits of the power of two after the largest value.
  if (isinf(size)) size = PowerOfTwo(ExponentOf(format.max) + 1);

  // A normal value's units include its leading 1, which carries into the exponent's field.
  const int last = LastBit(size, format);
  const unsigned binades = last + format.mantissa_bits - format.min_exponent;
  const unsigned units = static_cast<unsigned>(size * PowerOfTwo(-last));
  const unsigned size_bits = (binades << format.mantissa_bits) + units;

  const bool negative = __double_as_longlong(value) < 0;
  return (negative ? sign : 0) | size_bits;
}

// Exact, but for a 64-bit integer beyond 2^53.
__device__ inline double Load(const TensorView& tensor, uint64_t index) {
  const Address base = tensor.address;
  switch (tensor.type) {
    case DataType::kF32:
      return At<float>(base)[index];
    case DataType::kBf16:
      return __uint_as_float(unsigned{At<uint16_t>(base)[index]} << 16);
    case DataType::kF64:
      return At<double>(base)[index];
    case DataType::kF16:
      return DecodeSmall(At<uint16_t>(base)[index], DataType::kF16);
    case DataType::kI8:
      return At<int8_t>(base)[index];
    case DataType::kU8:
      return At<uint8_t>(base)[index];
    case DataType::kI16:
      return At<int16_t>(base)[index];
    case DataType::kI32:
      return At<int32_t>(base)[index];
    case DataType::kU32:
      return At<uint32_t>(base)[index];
    case DataType::kI64:
      return static_cast<double>(At<int64_t>(base)[index]);
    default:
      return DecodeSmall(At<uint8_t>(base)[index], tensor.type);
  }
}

__device__ inline uint64_t LoadBits(const TensorView& tensor, uint64_t index) {
  const int size = SizeOf(tensor.type);
  if (size == 4) return At<uint32_t>(tensor.address)[index];
  if (size == 2) return At<uint16_t>(tensor.address)[index];
  if (size == 8) return At<uint64_t>(tensor.address)[index];
  return At<uint8_t>(tensor.address)[index];
}

__device__ inline void StoreBits(const TensorView& tensor, uint64_t index, uint64_t bits) {
  const int size = SizeOf(tensor.type);
  if (size == 4) At<uint32_t>(tensor.address)[index] = static_cast<uint32_t>(bits);
  if (size == 2) At<uint16_t>(tensor.address)[index] = static_cast<uint16_t>(bits);
  if (size == 8) At<uint64_t>(tensor.address)[index] = bits;
  if (size == 1) At<uint8_t>(tensor.address)[index] = static_cast<uint8_t>(bits);
}

// The bits that StoreBits takes, for a floating-point type.
__device__ inline uint64_t Encode(double value, DataType type) {
  if (type == DataType::kF32) return __float_as_uint(static_cast<float>(value));
  if (type == DataType::kF64) return __double_as_longlong(value);
  return EncodeSmall(value, type);
}

// SplitMix64's finaliser. Not cryptographic.
__device__ inline uint64_t Mix(uint64_t salt, uint64_t index) {
  uint64_t bits = salt + index * 0x9E3779B97F4A7C15ULL;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ULL;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL;
  return bits ^ (bits >> 31);
}

}  // namespace kernseal
