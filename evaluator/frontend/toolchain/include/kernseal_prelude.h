// Included before every source that NVRTC compiles: what nvcc's host headers would have supplied.
#pragma once

// From <stdint.h> and <sys/types.h>.
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long long int64_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned int uint32_t;
typedef unsigned long long uint64_t;
typedef long long intptr_t;
typedef unsigned long long uintptr_t;
typedef long ssize_t;
typedef unsigned int uint;
typedef unsigned short ushort;

// From <math.h> and <float.h>.
#define INFINITY (__builtin_bit_cast(float, 0x7f800000))
#define NAN (__builtin_bit_cast(float, 0x7fc00000))
#define HUGE_VALF (__builtin_bit_cast(float, 0x7f800000))
#define HUGE_VAL (__builtin_bit_cast(double, 0x7ff0000000000000))

#define FLT_MAX 3.40282347e+38F
#define FLT_MIN 1.17549435e-38F
#define FLT_EPSILON 1.19209290e-7F
#define DBL_MAX 1.7976931348623157e+308
#define DBL_MIN 2.2250738585072014e-308
#define DBL_EPSILON 2.2204460492503131e-16

#define M_E 2.7182818284590452354
#define M_LOG2E 1.4426950408889634074
#define M_LOG10E 0.43429448190325182765
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_1_PI 0.31830988618379067154
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440

// From <limits.h> and <stdint.h>. libcu++ defines these too, so they are spelt as it spells them.
#define CHAR_BIT 8
#define SCHAR_MIN (-128)
#define SCHAR_MAX 127
#define UCHAR_MAX 255
#define SHRT_MIN (-SHRT_MAX - 1)
#define SHRT_MAX 0x7fff
#define USHRT_MAX 0xffff
#define INT_MIN (-INT_MAX - 1)
#define INT_MAX 0x7fffffff
#define UINT_MAX 0xffffffff
#define LONG_MIN LLONG_MIN
#define LONG_MAX LLONG_MAX
#define ULONG_MAX ULLONG_MAX
#define LLONG_MIN (-LLONG_MAX - 1)
#define LLONG_MAX 0x7fffffffffffffffLL
#define ULLONG_MAX 0xffffffffffffffffUL

#define INT8_MIN SCHAR_MIN
#define INT16_MIN SHRT_MIN
#define INT32_MIN INT_MIN
#define INT64_MIN LLONG_MIN
#define INT8_MAX SCHAR_MAX
#define INT16_MAX SHRT_MAX
#define INT32_MAX INT_MAX
#define INT64_MAX LLONG_MAX
#define UINT8_MAX UCHAR_MAX
#define UINT16_MAX USHRT_MAX
#define UINT32_MAX UINT_MAX
#define UINT64_MAX ULLONG_MAX
#define SIZE_MAX UINT64_MAX

namespace std {
using ::int16_t, ::int32_t, ::int64_t, ::int8_t, ::intptr_t, ::ptrdiff_t, ::size_t;
using ::uint16_t, ::uint32_t, ::uint64_t, ::uint8_t, ::uintptr_t;
}  // namespace std

// The mangled name of `signature<decltype(CodesOf(&kernel))>` spells out a kernel's parameters,
// each as 8 * its size + its ParameterKind.
namespace kernseal_probe {

// The numbers of ParameterKind, in launch.proto.
enum ParameterKind {
  kOtherKind = 0,
  kPointerKind = 1,
  kSignedKind = 2,
  kUnsignedKind = 3,
  kBoolKind = 4,
  kFloatKind = 5,
};

// There is no <type_traits> here, so a type is known by what can be done with it.
template <class T>
constexpr int KindOf() {
  if constexpr (__is_enum(T)) {
    return KindOf<__underlying_type(T)>();
  } else if constexpr (__is_class(T) || __is_union(T) || sizeof(T) > 8) {
    return kOtherKind;
  } else if constexpr (requires(T pointer) { static_cast<const volatile void*>(pointer); }) {
    return kPointerKind;
  } else if constexpr (requires(T integer) { integer % 2; }) {
    constexpr ParameterKind kIntegerKind = T(-1) < T(0) ? kSignedKind : kUnsignedKind;
    return T(2) == T(1) ? kBoolKind : kIntegerKind;
  } else {
    return requires(T real) { real * 2; } ? kFloatKind : kOtherKind;
  }
}

template <int... kCodes>
struct Codes {};

// Only its type is ever used.
template <class... Parameters>
Codes<(8 * int{sizeof(Parameters)} + KindOf<Parameters>())...> CodesOf(void (*)(Parameters...));

template <class T>
__device__ char signature;

}  // namespace kernseal_probe
