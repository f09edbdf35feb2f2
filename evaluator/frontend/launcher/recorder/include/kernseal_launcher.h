// Compiled with a launcher: describes its entry points to the recorder.
#pragma once

#include <driver_types.h>

#include <type_traits>
#include <utility>

namespace kernseal_recording {

// A parameter's code is 8 * its size + its ParameterKind, or this.
inline constexpr int kStream = -1;

struct Entry {
  // Null if the submission has no such function.
  const void* function;
  int count;
  const int* codes;
  void (*call)(const void* function, void* const* arguments);
};

template <class T>
constexpr int CodeOf() {
  if constexpr (std::is_same_v<T, cudaStream_t>) return kStream;
  const int integer = std::is_same_v<T, bool> ? 4 : std::is_signed_v<T> ? 2 : 3;
  const int kind = std::is_pointer_v<T>          ? 1
                   : std::is_floating_point_v<T> ? 5
                   : std::is_integral_v<T>       ? integer
                                                 : 0;
  return sizeof(T) > 8 ? 0 : 8 * int{sizeof(T)} + kind;
}

template <class Result, class... Parameters, size_t... kIndices>
void Call(Result (*function)(Parameters...), void* const* arguments,
          std::index_sequence<kIndices...> /*indices*/) {
  function(*static_cast<std::decay_t<Parameters>*>(arguments[kIndices])...);
}

template <class Result, class... Parameters>
Entry DescribeFunction(Result (*function)(Parameters...)) {
  static constexpr int kCodes[] = {CodeOf<std::decay_t<Parameters>>()..., 0};
  return {reinterpret_cast<const void*>(function), sizeof...(Parameters), kCodes,
          [](const void* address, void* const* arguments) {
            Call(reinterpret_cast<Result (*)(Parameters...)>(const_cast<void*>(address)), arguments,
                 std::index_sequence_for<Parameters...>());
          }};
}

template <class Result, class First, class... Parameters>
Entry Describe(Result (*function)(First*, Parameters...), int /*preferred*/) {
  return DescribeFunction(function);
}

struct Absent {};
inline Entry Describe(void (* /*absent*/)(Absent), long /*fallback*/) { return {}; }

#ifdef __CUDACC__
// Given no kernel at all, ptxas wants a temporary file.
__global__ void Nothing() {}
#endif

}  // namespace kernseal_recording

// The overload makes the name exist, and is the one that is found unless the submission has exactly
// one of its own.
#define KERNSEAL_EXPORT(name)                                             \
  inline void name(::kernseal_recording::Absent) {}                       \
  extern "C" __attribute__((visibility("default"))) void kernseal_##name( \
      ::kernseal_recording::Entry* entry) {                               \
    *entry = ::kernseal_recording::Describe(::name, 0);                   \
  }
