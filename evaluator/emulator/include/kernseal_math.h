// Math, conversion and bit intrinsics under emulation. Part of kernseal_cuda.h.
// Approximate functions are exact here.
#pragma once

// The C library reserves these names, so they can only be macros.
#define __expf expf
#define __exp10f exp10f
#define __logf logf
#define __log2f log2f
#define __log10f log10f
#define __powf powf
#define __sinf sinf
#define __cosf cosf
#define __tanf tanf
#define __tanhf tanhf
#define __sincosf sincosf
#define rsqrtf kernseal_rsqrtf
#define rsqrt kernseal_rsqrt

namespace kernseal_emulation {

// Keeps an operation from being fused with the next.
template <class T>
T Rounded(T value) {
  asm("" : "+x"(value));
  return value;
}

// As the GPU converts: NaN becomes 0, and what is out of range the nearest value.
template <class Integer>
Integer Saturate(double value) {
  constexpr int kValueBits = 8 * sizeof(Integer) - std::is_signed_v<Integer>;
  constexpr Integer kMax = static_cast<Integer>(~0ULL >> (64 - kValueBits));
  constexpr Integer kMin = ~kMax;

  if (value != value) return 0;
  if (value >= double(kMax)) return kMax;
  if (value <= double(kMin)) return kMin;
  return static_cast<Integer>(value);
}

}  // namespace kernseal_emulation

// Arithmetic

// As in CUDA, min and max take mixed types, and prefer a number to NaN.
template <class A, class B, class Result = decltype(A() + B())>
  requires std::is_arithmetic_v<Result>
constexpr Result min(A a, B b) {
  const bool takes_b = Result(b) < Result(a) || a != a;
  return takes_b ? b : a;
}

template <class A, class B, class Result = decltype(A() + B())>
  requires std::is_arithmetic_v<Result>
constexpr Result max(A a, B b) {
  const bool takes_b = Result(a) < Result(b) || a != a;
  return takes_b ? b : a;
}

inline float rsqrtf(float x) { return 1 / sqrt(double{x}); }
inline double rsqrt(double x) { return 1 / sqrt(x); }
inline float __frsqrt_rn(float x) { return rsqrtf(x); }
inline float __fsqrt_rn(float x) { return sqrtf(x); }

inline float __frcp_rn(float x) { return 1 / x; }
inline float __fdividef(float a, float b) { return a / b; }
inline float fdividef(float a, float b) { return a / b; }
inline float __fdiv_rn(float a, float b) { return a / b; }

// CUDA never fuses these sums and products into a multiply-add.
inline float __fadd_rn(float a, float b) {
  return kernseal_emulation::Rounded(a) + kernseal_emulation::Rounded(b);
}
inline float __fsub_rn(float a, float b) { return __fadd_rn(a, -b); }
inline float __fmul_rn(float a, float b) { return kernseal_emulation::Rounded(a * b); }
inline double __dadd_rn(double a, double b) {
  return kernseal_emulation::Rounded(a) + kernseal_emulation::Rounded(b);
}
inline double __dmul_rn(double a, double b) { return kernseal_emulation::Rounded(a * b); }

inline float __fmaf_rn(float a, float b, float c) { return fmaf(a, b, c); }
inline double __fma_rn(double a, double b, double c) { return fma(a, b, c); }

inline float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }
inline float normcdff(float x) { return erfc(-x * M_SQRT1_2) / 2; }

// Conversions

inline int __float_as_int(float x) { return kernseal_emulation::Bits<int>(x); }
inline unsigned __float_as_uint(float x) { return kernseal_emulation::Bits<unsigned>(x); }
inline float __int_as_float(int x) { return kernseal_emulation::Bits<float>(x); }
inline float __uint_as_float(unsigned x) { return kernseal_emulation::Bits<float>(x); }
inline long long __double_as_longlong(double x) { return kernseal_emulation::Bits<long long>(x); }
inline double __longlong_as_double(long long x) { return kernseal_emulation::Bits<double>(x); }

inline int __float2int_rn(float x) { return kernseal_emulation::Saturate<int>(rintf(x)); }
inline int __float2int_rz(float x) { return kernseal_emulation::Saturate<int>(x); }
inline int __float2int_rd(float x) { return kernseal_emulation::Saturate<int>(floorf(x)); }
inline int __float2int_ru(float x) { return kernseal_emulation::Saturate<int>(ceilf(x)); }

inline unsigned __float2uint_rn(float x) {
  return kernseal_emulation::Saturate<unsigned>(rintf(x));
}
inline unsigned __float2uint_rz(float x) { return kernseal_emulation::Saturate<unsigned>(x); }
inline long long __float2ll_rn(float x) {
  return kernseal_emulation::Saturate<long long>(rintf(x));
}

inline int __double2int_rn(double x) { return kernseal_emulation::Saturate<int>(rint(x)); }
inline long long __double2ll_rn(double x) {
  return kernseal_emulation::Saturate<long long>(rint(x));
}

inline float __int2float_rn(int x) { return x; }
inline float __uint2float_rn(unsigned x) { return x; }
inline float __double2float_rn(double x) { return x; }

// Bits and integers

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x == 0 ? 32 : __builtin_clz(x); }
inline int __clzll(long long x) { return x == 0 ? 64 : __builtin_clzll(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }

inline unsigned __brev(unsigned x) {
  unsigned reversed = 0;
  for (int bit_place = 0; bit_place < 32; ++bit_place) {
    const unsigned bit = (x >> bit_place) & 1;
    reversed |= bit << (31 - bit_place);
  }
  return reversed;
}

inline int __mulhi(int a, int b) { return static_cast<long long>(a) * b >> 32; }
inline unsigned __umulhi(unsigned a, unsigned b) {
  return static_cast<unsigned long long>(a) * b >> 32;
}
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return static_cast<unsigned __int128>(a) * b >> 64;
}

inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  const uint64_t joined_words = uint64_t{high} << 32 | low;
  return (joined_words << (shift & 31)) >> 32;
}

inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  const uint64_t joined_words = uint64_t{high} << 32 | low;
  return joined_words >> (shift & 31);
}

// Each of the selector's low four nibbles picks one of the eight bytes.
inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  const uint64_t joined_words = uint64_t{high} << 32 | low;

  unsigned result = 0;
  for (int i = 0; i < 4; ++i) {
    const unsigned picked_index = (selector >> (4 * i)) & 7;
    const unsigned picked_byte = (joined_words >> (8 * picked_index)) & 255;
    result |= picked_byte << (8 * i);
  }
  return result;
}

inline int __dp4a(int a, int b, int sum) {
  for (int shift = 0; shift < 32; shift += 8) {
    sum += int8_t(a >> shift) * int8_t(b >> shift);
  }
  return sum;
}

inline unsigned __dp4a(unsigned a, unsigned b, unsigned sum) {
  for (int shift = 0; shift < 32; shift += 8) {
    sum += uint8_t(a >> shift) * uint8_t(b >> shift);
  }
  return sum;
}

// Half precision

// The toolkit's half and bfloat16 headers work on the host, but for these.
#define KERNSEAL_HALF(name, expression) \
  template <class Half>                 \
  Half name(Half value) {               \
    const float x = value;              \
    return Half(expression);            \
  }
KERNSEAL_HALF(hexp, expf(x))
KERNSEAL_HALF(hexp2, exp2f(x))
KERNSEAL_HALF(hlog, logf(x))
KERNSEAL_HALF(hsqrt, sqrtf(x))
KERNSEAL_HALF(hrsqrt, rsqrtf(x))
KERNSEAL_HALF(hrcp, 1 / x)
KERNSEAL_HALF(htanh, tanhf(x))

template <class Half>
Half __hfma(Half a, Half b, Half c) {
  return Half(double{float(a)} * float(b) + float(c));
}

template <class Pair>
Pair __hfma2(Pair a, Pair b, Pair c) {
  return Pair(__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y));
}
