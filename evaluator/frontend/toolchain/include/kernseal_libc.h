// Stands in for libc's headers and <algorithm>. NVRTC has the functions built in, but not under
// std::.
#pragma once

namespace std {

using ::abs, ::fabs, ::fabsf, ::fmax, ::fmaxf, ::fmin, ::fminf, ::fma, ::fmaf, ::fmod, ::fmodf,
    ::copysign, ::copysignf;
using ::ceil, ::ceilf, ::floor, ::floorf, ::round, ::roundf, ::trunc, ::truncf, ::rint, ::rintf,
    ::nearbyint, ::lround;
using ::cos, ::cosf, ::sin, ::sinf, ::tan, ::tanf, ::tanh, ::tanhf, ::sinh, ::cosh, ::asin, ::acos,
    ::atan, ::atan2;
using ::exp, ::expf, ::exp2, ::exp2f, ::expm1, ::log, ::logf, ::log2, ::log2f, ::log10, ::log1p,
    ::erf, ::erff, ::erfc;
using ::isfinite, ::isinf, ::isnan, ::signbit, ::ldexp, ::frexp, ::memcpy, ::memset, ::printf;
using ::pow, ::powf, ::sqrt, ::sqrtf, ::cbrt, ::hypot;

template <class T>
constexpr const T& min(const T& a, const T& b) {
  return b < a ? b : a;
}

template <class T>
constexpr const T& max(const T& a, const T& b) {
  return a < b ? b : a;
}

template <class T>
constexpr const T& clamp(const T& value, const T& low, const T& high) {
  return std::min(std::max(value, low), high);
}

template <class T>
constexpr void swap(T& a, T& b) {
  T first = static_cast<T&&>(a);
  a = static_cast<T&&>(b);
  b = static_cast<T&&>(first);
}

}  // namespace std
