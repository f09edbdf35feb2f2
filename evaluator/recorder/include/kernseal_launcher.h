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
  const int kind = std::is_pointer_v<T> ? 1 : std::is_floating_point_v<T> ? 5 : std::is_integral_v<T> ? integer : 0;
  return sizeof(T) > 8 ? 0 : 8 * int{sizeof(T)} + kind;
}

template <class Result, class... Parameters, size_t... kIndices>
void Call(Result (*function)(Parameters...), void* const* arguments, std::index_sequence<kIndices...> /*indices*/) {
  function(*static_cast<std::decay_t<Parameters>*>(arguments[kIndices])...);
}

template <class Result, class... Parameters>
Entry Describe(Result (*function)(Parameters...)) {
  static constexpr int kCodes[] = {CodeOf<std::decay_t<Parameters>>()..., 0};
  return {reinterpret_cast<const void*>(function), sizeof...(Parameters), kCodes,
          [](const void* address, void* const* arguments) {
            Call(reinterpret_cast<Result (*)(Parameters...)>(const_cast<void*>(address)), arguments,
                 std::index_sequence_for<Parameters...>());
          }};
}

struct Absent {};
inline Entry Describe(Absent /*absent*/) { return {}; }

// `::solution` finds one of these, through a using-directive, only if the global namespace has none of its own.
namespace fallback {
inline constexpr Absent solution;
inline constexpr Absent prepare;
}  // namespace fallback

}  // namespace kernseal_recording

#define KERNSEAL_EXPORT(name)                                                                                  \
  using namespace ::kernseal_recording::fallback;                                                              \
  extern "C" __attribute__((visibility("default"))) void kernseal_##name(::kernseal_recording::Entry* entry) { \
    *entry = ::kernseal_recording::Describe(::name);                                                           \
  }
