// Barriers, warp operations and atomics under emulation. Part of kernseal_cuda.h.
#pragma once

namespace kernseal_emulation {

inline unsigned Lane() {
  return (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % 32;
}

template <class T>
T Shuffle(unsigned mask, T value, unsigned source) {
  return Bits<T>(hooks.exchange(mask, Bits<unsigned long long>(value), source).value);
}

// Folds `combine(total, value, lane)` over the lanes that take part.
template <class Total, class T, class Combine>
Total Fold(unsigned mask, T value, Total total, Combine combine) {
  const unsigned lanes = hooks.exchange(mask, 0, 0).lanes;
  for (unsigned lane = 0; lane < 32; ++lane) {
    if (lanes >> lane & 1) total = combine(total, Shuffle(mask, value, lane), lane);
  }
  return total;
}

// An atomic that changes nothing may be a thread's wait for another.
template <class T>
void YieldIfSame(const T& before, const T& after) {
  static unsigned calls = 0;
  if (memcmp(&before, &after, sizeof before) == 0 && ++calls % 16 == 0) hooks.yield();
}

}  // namespace kernseal_emulation

inline void __syncthreads() { kernseal_emulation::hooks.barrier(false); }
inline int __syncthreads_count(int predicate) {
  return kernseal_emulation::hooks.barrier(predicate).agreed;
}
inline int __syncthreads_or(int predicate) { return __syncthreads_count(predicate) != 0; }
inline int __syncthreads_and(int predicate) { return __syncthreads_count(!predicate) == 0; }
inline void __syncwarp(unsigned mask = ~0U) { kernseal_emulation::hooks.exchange(mask, 0, 0); }
inline unsigned __activemask() { return kernseal_emulation::hooks.active_mask(); }
inline void __nanosleep(unsigned) { kernseal_emulation::hooks.yield(); }
inline void __threadfence() { asm volatile("" ::: "memory"); }
inline void __threadfence_block() { __threadfence(); }
inline void __threadfence_system() { __threadfence(); }

inline unsigned __ballot_sync(unsigned mask, int predicate) {
  return kernseal_emulation::hooks.exchange(mask, predicate != 0, 0).ballot;
}
inline int __any_sync(unsigned mask, int predicate) { return __ballot_sync(mask, predicate) != 0; }
inline int __all_sync(unsigned mask, int predicate) { return __ballot_sync(mask, !predicate) == 0; }

template <class T>
T __shfl_sync(unsigned mask, T value, int source, int width = 32) {
  return kernseal_emulation::Shuffle(
      mask, value, (kernseal_emulation::Lane() & -width) | (source & (width - 1)));
}
template <class T>
T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = 32) {
  const unsigned lane = kernseal_emulation::Lane();
  return kernseal_emulation::Shuffle(mask, value, lane % width >= delta ? lane - delta : lane);
}
template <class T>
T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = 32) {
  const unsigned lane = kernseal_emulation::Lane();
  return kernseal_emulation::Shuffle(mask, value,
                                     lane % width + delta < unsigned(width) ? lane + delta : lane);
}
template <class T>
T __shfl_xor_sync(unsigned mask, T value, int flip, int width = 32) {
  const unsigned lane = kernseal_emulation::Lane();
  const unsigned source = lane ^ (flip & 31);
  return kernseal_emulation::Shuffle(mask, value, source / width <= lane / width ? source : lane);
}
template <class T>
unsigned __match_any_sync(unsigned mask, T value) {
  return kernseal_emulation::Fold(mask, value, 0U, [&](unsigned same, T other, unsigned lane) {
    return same | unsigned{memcmp(&other, &value, sizeof value) == 0} << lane;
  });
}
template <class T>
unsigned __match_all_sync(unsigned mask, T value, int* all) {
  const unsigned same = __match_any_sync(mask, value);
  *all = same == __ballot_sync(mask, true);
  return *all ? mask : 0;
}

#define KERNSEAL_REDUCE(name, first, expression)                                         \
  template <class T>                                                                     \
  T name(unsigned mask, T value) {                                                       \
    return kernseal_emulation::Fold(mask, value, T(first),                               \
                                    [](T a, T b, unsigned) -> T { return expression; }); \
  }
KERNSEAL_REDUCE(__reduce_add_sync, 0, a + b)
KERNSEAL_REDUCE(__reduce_min_sync, value, b < a ? b : a)
KERNSEAL_REDUCE(__reduce_max_sync, value, a < b ? b : a)
KERNSEAL_REDUCE(__reduce_and_sync, value, (a & b))
KERNSEAL_REDUCE(__reduce_or_sync, 0, a | b)
KERNSEAL_REDUCE(__reduce_xor_sync, 0, a ^ b)

// Only one thread runs at a time, so a plain update is atomic.
#define KERNSEAL_ATOMIC(name, expression)                     \
  template <class T>                                          \
  T name(T* address, std::type_identity_t<T> value) {         \
    const T old = *address;                                   \
    *address = expression;                                    \
    kernseal_emulation::YieldIfSame(old, *address);           \
    return old;                                               \
  }                                                           \
  template <class T>                                          \
  T name##_block(T* address, std::type_identity_t<T> value) { \
    return name(address, value);                              \
  }
KERNSEAL_ATOMIC(atomicAdd, old + value)
KERNSEAL_ATOMIC(atomicSub, old - value)
KERNSEAL_ATOMIC(atomicExch, value)
KERNSEAL_ATOMIC(atomicMin, value < old ? value : old)
KERNSEAL_ATOMIC(atomicMax, old < value ? value : old)
KERNSEAL_ATOMIC(atomicAnd, (old & value))
KERNSEAL_ATOMIC(atomicOr, old | value)
KERNSEAL_ATOMIC(atomicXor, old ^ value)
KERNSEAL_ATOMIC(atomicInc, old >= value ? 0 : old + 1)
KERNSEAL_ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1)

template <class T>
T atomicCAS(T* address, std::type_identity_t<T> expected, std::type_identity_t<T> value) {
  const T old = *address;
  if (old == expected) *address = value;
  kernseal_emulation::YieldIfSame(old, *address);
  return old;
}

#define KERNSEAL_LOAD(name)  \
  template <class T>         \
  T name(const T* address) { \
    return *address;         \
  }
#define KERNSEAL_STORE(name)                             \
  template <class T>                                     \
  void name(T* address, std::type_identity_t<T> value) { \
    *address = value;                                    \
  }
KERNSEAL_LOAD(__ldg)
KERNSEAL_LOAD(__ldca)
KERNSEAL_LOAD(__ldcg)
KERNSEAL_LOAD(__ldcs)
KERNSEAL_LOAD(__ldlu)
KERNSEAL_LOAD(__ldcv)
KERNSEAL_STORE(__stwb)
KERNSEAL_STORE(__stcg)
KERNSEAL_STORE(__stcs)
KERNSEAL_STORE(__stwt)
