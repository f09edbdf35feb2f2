// gpuAtomicAdd and its kin, for every type that a dispatch macro can give a kernel.
#pragma once

#include "core.h"

#if defined(__CUDACC__) || defined(KERNSEAL_EMULATION)

namespace kernseal {

// Replaces the value by `change` of it, and gives the old one. A narrow value is swapped within
// the word that holds it.
template <class T, class Change>
__device__ T AtomicUpdate(T* address, Change change) {
  using Word = std::conditional_t<sizeof(T) == 8, unsigned long long, unsigned>;
  const size_t offset = reinterpret_cast<size_t>(address) % sizeof(Word);
  Word* const word = reinterpret_cast<Word*>(reinterpret_cast<char*>(address) - offset);

  const Word mask = ~Word{0} >> 8 * (sizeof(Word) - sizeof(T)) << 8 * offset;
  for (Word seen = *word;;) {
    Word bits = seen >> 8 * offset;
    T old;
    memcpy(&old, &bits, sizeof(T));

    const T changed = change(old);
    memcpy(&bits, &changed, sizeof(T));
    const Word found = atomicCAS(word, seen, (seen & ~mask) | ((bits << 8 * offset) & mask));
    if (found == seen) return old;
    seen = found;
  }
}

}  // namespace kernseal

template <class T>
__device__ T gpuAtomicAdd(T* address, std::type_identity_t<T> value) {
  if constexpr (std::is_floating_point_v<T> || std::is_same_v<T, int>) {
    return atomicAdd(address, value);
  } else {
    return kernseal::AtomicUpdate(address, [=](T old) { return old + value; });
  }
}

template <class T>
__device__ void gpuAtomicAddNoReturn(T* address, std::type_identity_t<T> value) {
  gpuAtomicAdd(address, value);
}

template <class T>
__device__ T gpuAtomicMul(T* address, std::type_identity_t<T> value) {
  return kernseal::AtomicUpdate(address, [=](T old) { return old * value; });
}

// A NaN wins in both.
template <class T>
__device__ T gpuAtomicMax(T* address, std::type_identity_t<T> value) {
  const auto larger = [=](T old) { return value > old || value != value ? value : old; };
  return kernseal::AtomicUpdate(address, larger);
}

template <class T>
__device__ T gpuAtomicMin(T* address, std::type_identity_t<T> value) {
  const auto smaller = [=](T old) { return value < old || value != value ? value : old; };
  return kernseal::AtomicUpdate(address, smaller);
}

// The types for which CUDA has no atomicAdd.
#define KERNSEAL_ATOMIC_ADD(T) \
  __device__ inline T atomicAdd(T* address, T value) { return gpuAtomicAdd(address, value); }
KERNSEAL_ATOMIC_ADD(bool)
KERNSEAL_ATOMIC_ADD(uint8_t)
KERNSEAL_ATOMIC_ADD(int8_t)
KERNSEAL_ATOMIC_ADD(int16_t)
KERNSEAL_ATOMIC_ADD(int64_t)
#ifdef KERNSEAL_USES_NARROW_FLOATS
KERNSEAL_ATOMIC_ADD(c10::Half)
KERNSEAL_ATOMIC_ADD(c10::BFloat16)
#endif

#endif
