// at::Half and at::BFloat16, for host code and for kernels. They compute in float.
#pragma once

#include "bridge.h"

namespace kernseal {

template <class To, class From>
KERNSEAL_HOST_DEVICE inline To SameBits(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

// Drops the lowest `count` bits, and rounds to the nearest, or at a tie to the even one.
KERNSEAL_HOST_DEVICE inline uint32_t RoundOff(uint32_t bits, int count) {
  const uint32_t is_odd = (bits >> count) & 1;
  return (bits + (1u << (count - 1)) - 1 + is_odd) >> count;
}

KERNSEAL_HOST_DEVICE inline uint16_t FloatToHalf(float value) {
#ifdef __CUDA_ARCH__
  uint16_t bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
#else
  const uint32_t sign = (SameBits<uint32_t>(value) >> 16) & 0x8000;
  const float size = __builtin_fabsf(value);
  if (size != size) return 0x7FFF;
  if (size >= 65520.0f) return sign | 0x7C00;

  // Beside 0.5, the last place of a float is that of a subnormal half.
  if (size < 0x1p-14f) return sign | (SameBits<uint32_t>(size + 0.5f) & 0x7FF);

  const uint32_t difference_of_biases = (127 - 15) << 23;
  return sign | RoundOff(SameBits<uint32_t>(size) - difference_of_biases, 13);
#endif
}

KERNSEAL_HOST_DEVICE inline float HalfToFloat(uint16_t bits) {
#ifdef __CUDA_ARCH__
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
#else
  const uint32_t shifted = (bits & 0x7FFF) << 13;
  const bool is_finite = (bits & 0x7C00) != 0x7C00;
  const float size =
      is_finite ? SameBits<float>(shifted) * 0x1p112f : SameBits<float>(shifted | 0x7F800000);
  return bits & 0x8000 ? -size : size;
#endif
}

KERNSEAL_HOST_DEVICE inline uint16_t FloatToBFloat16(float value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  uint16_t bits;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
#else
  return value != value ? 0x7FC0 : RoundOff(SameBits<uint32_t>(value), 16);
#endif
}

KERNSEAL_HOST_DEVICE inline float BFloat16ToFloat(uint16_t bits) {
  return SameBits<float>(uint32_t{bits} << 16);
}

}  // namespace kernseal

// With a float or a double the result has that type, and with an integer the narrow one.
#define KERNSEAL_MIXED_OPERATOR(Narrow, sign, Other, Result, Wide)             \
  KERNSEAL_HOST_DEVICE inline Result operator sign(Narrow left, Other right) { \
    return Wide(float(left)) sign Wide(Result(right));                         \
  }                                                                            \
  KERNSEAL_HOST_DEVICE inline Result operator sign(Other left, Narrow right) { \
    return Wide(Result(left)) sign Wide(float(right));                         \
  }

#define KERNSEAL_NARROW_OPERATOR(Narrow, sign, assignment)                                       \
  KERNSEAL_HOST_DEVICE inline Narrow operator sign(const Narrow& left, const Narrow& right) {    \
    return float(left) sign float(right);                                                        \
  }                                                                                              \
  KERNSEAL_HOST_DEVICE inline Narrow& operator assignment(Narrow & left, const Narrow & right) { \
    return left = left sign right;                                                               \
  }                                                                                              \
  KERNSEAL_HOST_DEVICE inline float& operator assignment(float& left, const Narrow & right) {    \
    return left assignment float(right);                                                         \
  }                                                                                              \
  KERNSEAL_MIXED_OPERATOR(Narrow, sign, float, float, float)                                     \
  KERNSEAL_MIXED_OPERATOR(Narrow, sign, double, double, double)                                  \
  KERNSEAL_MIXED_OPERATOR(Narrow, sign, int, Narrow, float)                                      \
  KERNSEAL_MIXED_OPERATOR(Narrow, sign, int64_t, Narrow, float)

#define KERNSEAL_NARROW_OPERATORS(Narrow) \
  KERNSEAL_NARROW_OPERATOR(Narrow, +, +=) \
  KERNSEAL_NARROW_OPERATOR(Narrow, -, -=) \
  KERNSEAL_NARROW_OPERATOR(Narrow, *, *=) \
  KERNSEAL_NARROW_OPERATOR(Narrow, /, /=) \
  KERNSEAL_HOST_DEVICE inline Narrow operator-(const Narrow& value) { return -float(value); }

#define KERNSEAL_NARROW_MEMBERS(Narrow)                                                \
  struct from_bits_t {};                                                               \
  KERNSEAL_HOST_DEVICE static constexpr from_bits_t from_bits() { return {}; }         \
  Narrow() = default;                                                                  \
  KERNSEAL_HOST_DEVICE constexpr Narrow(uint16_t bits, from_bits_t) : x(bits) {}       \
  KERNSEAL_HOST_DEVICE Narrow(float value) : x(kernseal::FloatTo##Narrow(value)) {}    \
  KERNSEAL_HOST_DEVICE operator float() const { return kernseal::Narrow##ToFloat(x); } \
  uint16_t x;

namespace c10 {

struct alignas(2) Half {
  KERNSEAL_NARROW_MEMBERS(Half)

#ifdef KERNSEAL_USES_CUDA_FP16
  KERNSEAL_HOST_DEVICE Half(const __half& value) : x(__half_raw(value).x) {}
  KERNSEAL_HOST_DEVICE operator __half() const { return __half_raw{x}; }
#endif
};

struct alignas(2) BFloat16 {
  KERNSEAL_NARROW_MEMBERS(BFloat16)

#ifdef KERNSEAL_USES_CUDA_BF16
  KERNSEAL_HOST_DEVICE BFloat16(const __nv_bfloat16& value) : x(__nv_bfloat16_raw(value).x) {}
  KERNSEAL_HOST_DEVICE explicit operator __nv_bfloat16() const { return __nv_bfloat16_raw{x}; }
#endif
};

KERNSEAL_NARROW_OPERATORS(Half)
KERNSEAL_NARROW_OPERATORS(BFloat16)

#ifdef __CUDACC__
__device__ inline Half __ldg(const Half* address) {
  return Half(::__ldg(&address->x), Half::from_bits());
}
__device__ inline BFloat16 __ldg(const BFloat16* address) {
  return BFloat16(::__ldg(&address->x), BFloat16::from_bits());
}
#endif

}  // namespace c10

// The limits are given by their bits.
#define KERNSEAL_NARROW_LIMITS(Narrow, kDigits, kMin, kMax, kEpsilon, kInfinity)      \
  template <>                                                                         \
  class std::numeric_limits<Narrow> {                                                 \
   public:                                                                            \
    static constexpr bool is_specialized = true, is_signed = true;                    \
    static constexpr bool is_integer = false, is_exact = false;                       \
    static constexpr bool has_infinity = true, has_quiet_NaN = true;                  \
    static constexpr int digits = kDigits, radix = 2;                                 \
    static constexpr Narrow min() { return {kMin, Narrow::from_bits()}; }             \
    static constexpr Narrow max() { return {kMax, Narrow::from_bits()}; }             \
    static constexpr Narrow lowest() { return {kMax | 0x8000, Narrow::from_bits()}; } \
    static constexpr Narrow denorm_min() { return {1, Narrow::from_bits()}; }         \
    static constexpr Narrow epsilon() { return {kEpsilon, Narrow::from_bits()}; }     \
    static constexpr Narrow infinity() { return {kInfinity, Narrow::from_bits()}; }   \
    static constexpr Narrow quiet_NaN() { return {0x7FFF, Narrow::from_bits()}; }     \
  };

KERNSEAL_NARROW_LIMITS(c10::Half, 11, 0x0400, 0x7BFF, 0x1400, 0x7C00)
KERNSEAL_NARROW_LIMITS(c10::BFloat16, 8, 0x0080, 0x7F7F, 0x3C00, 0x7F80)
