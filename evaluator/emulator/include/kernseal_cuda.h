// Included before every source that is compiled for emulation: CUDA's keywords, built-in variables
// and intrinsics.
#pragma once

#include <assert.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <vector_functions.h>
#include <vector_types.h>

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "kernseal_abi.h"

#undef __shared__
#undef __forceinline__
#undef __launch_bounds__
#undef __grid_constant__
#undef __cluster_dims__

// A block's threads are fibres of one host thread, and blocks run one after another.
#define __shared__ thread_local

// Qualifiers and hints that emulation ignores.
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __maxnreg__(...)
#define __grid_constant__
#define __cluster_dims__(...)
#define __builtin_assume(...) ((void)0)

// Keeps out the toolkit's header that declares the variables below.
#define __DEVICE_LAUNCH_PARAMETERS_H__

// The emulator sets these.
static uint3 threadIdx, blockIdx;
static dim3 blockDim, gridDim;
inline constexpr int warpSize = 32;

// Every `extern __shared__` array is made an alias of this one when the library is assembled.
// clang-format off
extern "C" {
alignas(1024) __attribute__((used))
thread_local char kernseal_dynamic_shared[kernseal_emulation::kMaxSharedBytes];
}
// clang-format on

namespace kernseal_emulation {

static Hooks hooks;

// Like std::bit_cast, but the sizes may differ: bytes are dropped, or filled with zeros.
template <class To, class From>
To Bits(const From& from) {
  To to{};
  memcpy(&to, &from, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
  return to;
}

template <class... Parameters, size_t... kIndices>
void Call(void (*kernel)(Parameters...), void* const* arguments, std::index_sequence<kIndices...>) {
  kernel(*static_cast<Parameters*>(arguments[kIndices])...);
}

template <class... Parameters>
constexpr auto IndicesOf(void (*)(Parameters...)) {
  return std::index_sequence_for<Parameters...>();
}

// The Entry of a kernel.
template <auto kKernel>
void Invoke(void* const* arguments) {
  Call(kKernel, arguments, IndicesOf(kKernel));
}

}  // namespace kernseal_emulation

// Defines the Library, from the kernels' entries and the array `kernseal_variables`. It is expanded
// after the submission, whose macros could replace a field's name, so it names none.
#define KERNSEAL_EXPORT_KERNELS(...)                                           \
  static const ::kernseal_emulation::Entry kernseal_kernels[] = {__VA_ARGS__}; \
  extern "C" __attribute__((visibility("default")))                            \
  const ::kernseal_emulation::Library kernseal_library = {                     \
      &threadIdx,                                                              \
      &blockIdx,                                                               \
      &blockDim,                                                               \
      &gridDim,                                                                \
      &::kernseal_emulation::hooks,                                            \
      [] { return +kernseal_dynamic_shared; },                                 \
      kernseal_kernels,                                                        \
      kernseal_variables,                                                      \
  };

inline void __trap() { kernseal_emulation::hooks.stop("the kernel trapped"); }

// Replaces the C library's, which would end the process.
extern "C" inline void __assert_fail(const char* condition, const char* file, unsigned line,
                                     const char*) noexcept {
  constexpr int kMessageBytes = 512;
  char message[kMessageBytes];
  snprintf(message, sizeof message, "%s:%u: the assertion `%s` failed", file, line, condition);

  kernseal_emulation::hooks.stop(message);
  __builtin_unreachable();
}

// Counts nanoseconds, not cycles.
inline long long clock64() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000LL + now.tv_nsec;
}

// These build on all of the above.
#include "kernseal_math.h"
#include "kernseal_threads.h"
