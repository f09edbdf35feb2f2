// Barriers, warp operations, atomics and cache hints under emulation. Part of kernseal_cuda.h.
#pragma once

namespace kernseal_emulation {

inline unsigned Lane() {
  const unsigned row_in_block = threadIdx.y + blockDim.y * threadIdx.z;
  const unsigned thread_in_block = threadIdx.x + blockDim.x * row_in_block;
  return thread_in_block % kWarpLanes;
}

// The value of lane `source`, or the caller's own if that lane takes no part.
template <class T>
T Shuffle(unsigned mask, T value, unsigned source) {
  const unsigned long long offered_bits = Bits<unsigned long long>(value);
  const WarpResult result = hooks.exchange(mask, offered_bits, source);
  return Bits<T>(result.value);
}

// Folds `combine(total, value, lane)` over the lanes that take part.
template <class Total, class T, class Combine>
Total Fold(unsigned mask, T value, Total total, Combine combine) {
  const unsigned lanes = hooks.exchange(mask, 0, 0).lanes;

  for (unsigned lane = 0; lane < kWarpLanes; ++lane) {
    const bool takes_part = (lanes >> lane) & 1;
    if (takes_part) total = combine(total, Shuffle(mask, value, lane), lane);
  }
  return total;
}

// An atomic that changes nothing may be a thread's wait for another.
template <class T>
void YieldIfSame(const T& before, const T& after) {
  if (memcmp(&before, &after, sizeof before) != 0) return;

  constexpr unsigned kCallsForEachYield = 16;
  static unsigned calls = 0;
  ++calls;
  if (calls % kCallsForEachYield == 0) hooks.yield();
}

}  // namespace kernseal_emulation

// Barriers and fences

inline void __syncthreads() { kernseal_emulation::hooks.barrier(false); }
inline int __syncthreads_count(int predicate) {
  return kernseal_emulation::hooks.barrier(predicate).agreed;
}
inline int __syncthreads_or(int predicate) { return __syncthreads_count(predicate) != 0; }
inline int __syncthreads_and(int predicate) { return __syncthreads_count(!predicate) == 0; }

inline void __syncwarp(unsigned mask = ~0U) { kernseal_emulation::hooks.exchange(mask, 0, 0); }
inline unsigned __activemask() { return kernseal_emulation::hooks.active_mask(); }
inline void __nanosleep(unsigned) { kernseal_emulation::hooks.yield(); }

// All threads are fibres of one host thread, so only the compiler needs a fence.
inline void __threadfence() { asm volatile("" ::: "memory"); }
inline void __threadfence_block() { __threadfence(); }
inline void __threadfence_system() { __threadfence(); }

// Warp operations

inline unsigned __ballot_sync(unsigned mask, int predicate) {
  return kernseal_emulation::hooks.exchange(mask, predicate != 0, 0).ballot;
}
inline int __any_sync(unsigned mask, int predicate) { return __ballot_sync(mask, predicate) != 0; }
inline int __all_sync(unsigned mask, int predicate) { return __ballot_sync(mask, !predicate) == 0; }

// A shuffle divides the warp into groups of `width` lanes, which is a power of two.
template <class T>
T __shfl_sync(unsigned mask, T value, int source, int width = 32) {
  const unsigned group_start = kernseal_emulation::Lane() & -width;
  const unsigned within_group = source & (width - 1);
  return kernseal_emulation::Shuffle(mask, value, group_start | within_group);
}

template <class T>
T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = 32) {
  const unsigned lane = kernseal_emulation::Lane();
  const bool stays_in_group = lane % width >= delta;
  return kernseal_emulation::Shuffle(mask, value, stays_in_group ? lane - delta : lane);
}

template <class T>
T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = 32) {
  const unsigned lane = kernseal_emulation::Lane();
  const bool stays_in_group = lane % width + delta < unsigned(width);
  return kernseal_emulation::Shuffle(mask, value, stays_in_group ? lane + delta : lane);
}

// As on a GPU, a lane can read from an earlier group, but not from a later one.
template <class T>
T __shfl_xor_sync(unsigned mask, T value, int flip, int width = 32) {
  const unsigned lane = kernseal_emulation::Lane();
  const unsigned source = lane ^ (flip & 31);
  const bool can_read = source / width <= lane / width;
  return kernseal_emulation::Shuffle(mask, value, can_read ? source : lane);
}

template <class T>
unsigned __match_any_sync(unsigned mask, T value) {
  const auto add_if_same = [&](unsigned same, T other, unsigned lane) {
    const bool is_match = memcmp(&other, &value, sizeof value) == 0;
    return same | unsigned{is_match} << lane;
  };
  return kernseal_emulation::Fold(mask, value, 0U, add_if_same);
}

template <class T>
unsigned __match_all_sync(unsigned mask, T value, int* all) {
  const unsigned same = __match_any_sync(mask, value);
  *all = same == __ballot_sync(mask, true);
  return *all ? mask : 0;
}

// `expression` combines the total so far, `a`, with one lane's value, `b`.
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

// Atomics

// Only one thread runs at a time, so a plain update is atomic. `expression` gives what is stored,
// from `old` and `value`.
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

// Loads and stores with a cache hint, which changes nothing here

#define KERNSEAL_LOAD(name)  \
  template <class T>         \
  T name(const T* address) { \
    return *address;         \
  }
KERNSEAL_LOAD(__ldg)
KERNSEAL_LOAD(__ldca)
KERNSEAL_LOAD(__ldcg)
KERNSEAL_LOAD(__ldcs)
KERNSEAL_LOAD(__ldlu)
KERNSEAL_LOAD(__ldcv)

#define KERNSEAL_STORE(name)                             \
  template <class T>                                     \
  void name(T* address, std::type_identity_t<T> value) { \
    *address = value;                                    \
  }
KERNSEAL_STORE(__stwb)
KERNSEAL_STORE(__stcg)
KERNSEAL_STORE(__stcs)
KERNSEAL_STORE(__stwt)
