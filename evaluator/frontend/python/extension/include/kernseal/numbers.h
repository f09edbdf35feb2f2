// Small helpers for the arithmetic in and around kernels.
#pragma once

#include "options.h"

#define C10_HOST_DEVICE KERNSEAL_HOST_DEVICE
#define C10_DEVICE __device__
#define C10_HOST __host__
#define C10_RESTRICT __restrict__
#define C10_WARP_SIZE 32
#define C10_LIKELY(condition) (condition)
#define C10_UNLIKELY(condition) (condition)
#define CUDA_KERNEL_ASSERT(condition) assert(condition);

#define TORCH_API

namespace c10 {

// The integers from `begin` up to `end`, for a loop.
template <class T>
struct integer_range {
  struct Iterator {
    T operator*() const { return value; }
    void operator++() { ++value; }
    bool operator!=(const Iterator& end) const { return value < end.value; }

    T value;
  };

  Iterator begin() const { return {first}; }
  Iterator end() const { return {after_last}; }

  T first;
  T after_last;
};

template <class T>
integer_range<T> irange(std::type_identity_t<T> begin, T end) {
  return {begin, end};
}

template <class T>
integer_range<T> irange(T end) {
  return {0, end};
}

}  // namespace c10

namespace at {

// The type in which one operation is done.
template <class T>
using opmath_type =
    std::conditional_t<std::is_same_v<T, Half> || std::is_same_v<T, BFloat16>, float, T>;

// The type in which a sum is kept.
template <class T, bool kOnGpu>
struct AccumulateType {
  using Real = std::conditional_t<std::is_same_v<T, float> && !kOnGpu, double, opmath_type<T>>;
  using type = std::conditional_t<std::is_integral_v<T> && !std::is_same_v<T, bool>, int64_t, Real>;
};

template <class T, bool kOnGpu>
using acc_type = typename AccumulateType<T, kOnGpu>::type;

template <class T>
KERNSEAL_HOST_DEVICE constexpr T ceil_div(T dividend, T divisor) {
  return (dividend + divisor - 1) / divisor;
}

template <class T>
KERNSEAL_HOST_DEVICE constexpr T round_up(T value, T step) {
  return ceil_div(value, step) * step;
}

}  // namespace at
