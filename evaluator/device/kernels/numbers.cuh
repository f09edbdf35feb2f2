// Reading, writing and rounding every element type, through doubles.
#pragma once

#include "evaluator/device/kernels/arguments.h"

#define FOR_EACH(index, count)                                                                    \
  for (uint64_t index = blockIdx.x * uint64_t{blockDim.x} + threadIdx.x; index < uint64_t(count); \
       index += uint64_t{gridDim.x} * blockDim.x)

namespace kernseal {

template <typename T>
__device__ T* At(Address address) {
  return reinterpret_cast<T*>(address);
}

// For exponents from -1022 to 1023.
__device__ inline double PowerOfTwo(int exponent) {
  return __longlong_as_double(static_cast<long long>(exponent + 1023) << 52);
}

__device__ inline int ExponentOf(double value) {
  return static_cast<int>(__double_as_longlong(value) >> 52 & 0x7FF) - 1023;
}

// The exponent of the format's last bit near `value`.
__device__ inline int LastBit(double value, FloatFormat format) {
  return max(max(ExponentOf(value), format.min_exponent) - format.mantissa_bits, -1022);
}

__device__ inline double HalfStep(double value, FloatFormat format) {
  return 0.5 * PowerOfTwo(LastBit(value, format));
}

// To nearest, ties to even, with no upper bound.
__device__ inline double RoundToFormat(double value, FloatFormat format) {
  if (!isfinite(value) || format.mantissa_bits >= 52) return value;
  const int last = LastBit(value, format);
  return rint(value * PowerOfTwo(-last)) * PowerOfTwo(last);
}

// The value that a correct kernel stores. e4m3 has no infinity, and saturates.
__device__ inline double RoundToType(double value, DataType type) {
  if (!IsFloat(type)) return value;
  const FloatFormat format = FormatOf(type);
  const double rounded = RoundToFormat(value, format);
  if (!(fabs(rounded) > format.max)) return rounded;
  return copysign(type == DataType::kE4m3 ? format.max : double{INFINITY}, rounded);
}

__device__ inline double DecodeSmall(unsigned bits, DataType type) {
  const FloatFormat format = FormatOf(type);
  const unsigned sign = 1U << (8 * SizeOf(type) - 1);
  const unsigned field = (bits & (sign - 1)) >> format.mantissa_bits;
  const unsigned fraction = bits & ((1U << format.mantissa_bits) - 1);
  const unsigned units = field == 0 ? fraction : fraction | 1U << format.mantissa_bits;
  double value = units * PowerOfTwo(max(static_cast<int>(field), 1) - 1 + format.min_exponent -
                                    format.mantissa_bits);
  if (value > format.max) value = fraction == 0 ? INFINITY : NAN;
  return (bits & sign) != 0 ? -value : value;
}

__device__ inline unsigned EncodeSmall(double value, DataType type) {
  const FloatFormat format = FormatOf(type);
  const unsigned sign = 1U << (8 * SizeOf(type) - 1);
  if (isnan(value)) return sign - 1;
  double size = fabs(RoundToType(value, type));
  // An infinity has the bits of the power of two after the largest value.
  if (isinf(size)) size = PowerOfTwo(ExponentOf(format.max) + 1);
  const int last = LastBit(size, format);
  const unsigned binades = last + format.mantissa_bits - format.min_exponent;
  return (__double_as_longlong(value) < 0 ? sign : 0) |
         ((binades << format.mantissa_bits) + static_cast<unsigned>(size * PowerOfTwo(-last)));
}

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
  return size == 8 ? At<uint64_t>(tensor.address)[index] : At<uint8_t>(tensor.address)[index];
}

__device__ inline void StoreBits(const TensorView& tensor, uint64_t index, uint64_t bits) {
  const int size = SizeOf(tensor.type);
  if (size == 4) At<uint32_t>(tensor.address)[index] = static_cast<uint32_t>(bits);
  if (size == 2) At<uint16_t>(tensor.address)[index] = static_cast<uint16_t>(bits);
  if (size == 8) At<uint64_t>(tensor.address)[index] = bits;
  if (size == 1) At<uint8_t>(tensor.address)[index] = static_cast<uint8_t>(bits);
}

// For a floating-point type.
__device__ inline uint64_t Encode(double value, DataType type) {
  if (type == DataType::kF32) return __float_as_uint(static_cast<float>(value));
  return type == DataType::kF64 ? __double_as_longlong(value) : EncodeSmall(value, type);
}

// SplitMix64's finaliser. Not cryptographic.
__device__ inline uint64_t Mix(uint64_t salt, uint64_t index) {
  uint64_t bits = salt + index * 0x9E3779B97F4A7C15ULL;
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9ULL;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EBULL;
  return bits ^ bits >> 31;
}

}  // namespace kernseal
