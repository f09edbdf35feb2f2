// Stands in for libc's headers and <algorithm>. NVRTC has the functions built in, but not under
// std::.
#pragma once

namespace std {

using ::abs, ::fabs, ::fabsf, ::copysign, ::copysignf;
using ::fma, ::fmaf, ::fmod, ::fmodf;
using ::fmax, ::fmaxf, ::fmin, ::fminf;

using ::ceil, ::ceilf, ::floor, ::floorf, ::trunc, ::truncf;
using ::round, ::roundf, ::lround, ::rint, ::rintf, ::nearbyint;

using ::asin, ::acos, ::atan, ::atan2;
using ::cos, ::cosf, ::sin, ::sinf, ::tan, ::tanf;
using ::tanh, ::tanhf, ::sinh, ::cosh;

using ::erf, ::erff, ::erfc;
using ::exp, ::expf, ::exp2, ::exp2f, ::expm1;
using ::log, ::logf, ::log2, ::log2f, ::log10, ::log1p;
using ::pow, ::powf, ::sqrt, ::sqrtf, ::cbrt, ::hypot;

using ::isfinite, ::isinf, ::isnan, ::signbit, ::ldexp, ::frexp;

using ::memcpy, ::memset, ::printf;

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
