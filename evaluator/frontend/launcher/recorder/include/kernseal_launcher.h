// Compiled with a launcher: describes its entry points to the recorder.
#pragma once

#include <driver_types.h>

#include <type_traits>
#include <utility>

namespace kernseal_recording {

// The numbers of ParameterKind, in launch.proto.
enum ParameterKind {
  kOtherKind = 0,
  kPointerKind = 1,
  kSignedKind = 2,
  kUnsignedKind = 3,
  kBoolKind = 4,
  kFloatKind = 5,
};

// A parameter's code is kCodesForEachSize * its size + its ParameterKind, or kStream.
inline constexpr int kCodesForEachSize = 8;
inline constexpr int kStream = -1;

// An entry point, which is `solution` or `prepare`. All that it points to lies in the launcher.
struct Entry {
  // Null if the submission has no such function.
  const void* function;
  // How many parameters it has, and the code of each.
  int count;
  const int* codes;
  // Takes a pointer to each argument.
  void (*call)(const void* function, void* const* arguments);
};

template <class T>
constexpr int KindOf() {
  if constexpr (std::is_pointer_v<T>) {
    return kPointerKind;
  } else if constexpr (std::is_floating_point_v<T>) {
    return kFloatKind;
  } else if constexpr (std::is_same_v<T, bool>) {
    return kBoolKind;
  } else if constexpr (std::is_integral_v<T>) {
    return std::is_signed_v<T> ? kSignedKind : kUnsignedKind;
  } else {
    return kOtherKind;
  }
}

template <class T>
constexpr int CodeOf() {
  if constexpr (std::is_same_v<T, cudaStream_t>) {
    return kStream;
  } else if constexpr (sizeof(T) > 8) {
    // No argument is that large.
    return 0;
  } else {
    return kCodesForEachSize * int{sizeof(T)} + KindOf<T>();
  }
}

template <class Result, class... Parameters, size_t... kIndices>
void Call(Result (*function)(Parameters...), void* const* arguments,
          std::index_sequence<kIndices...> /*indices*/) {
  function(*static_cast<std::decay_t<Parameters>*>(arguments[kIndices])...);
}

template <class Result, class... Parameters>
Entry DescribeFunction(Result (*function)(Parameters...)) {
  // The 0 keeps the array from being empty.
  static constexpr int kCodes[] = {CodeOf<std::decay_t<Parameters>>()..., 0};

  const auto call = [](const void* address, void* const* arguments) {
    const auto typed_function =
        reinterpret_cast<Result (*)(Parameters...)>(const_cast<void*>(address));
    Call(typed_function, arguments, std::index_sequence_for<Parameters...>());
  };
  return {reinterpret_cast<const void*>(function), sizeof...(Parameters), kCodes, call};
}

// An entry point takes a tensor first, and that tells it from KERNSEAL_EXPORT's overload.
template <class Result, class First, class... Parameters>
Entry Describe(Result (*function)(First*, Parameters...), int /*preferred*/) {
  return DescribeFunction(function);
}

// The parameter of that overload.
struct Absent {};
inline Entry Describe(void (* /*absent*/)(Absent), long /*fallback*/) { return {}; }

#ifdef __CUDACC__
// Given no kernel at all, ptxas wants a temporary file.
__global__ void Nothing() {}
#endif

}  // namespace kernseal_recording

// Defines the function that gives the recorder the Entry of `name`. The overload makes the name
// exist, and is the one that is found unless the submission has exactly one of its own.
#define KERNSEAL_EXPORT(name)                                             \
  inline void name(::kernseal_recording::Absent) {}                       \
  extern "C" __attribute__((visibility("default"))) void kernseal_##name( \
      ::kernseal_recording::Entry* entry) {                               \
    *entry = ::kernseal_recording::Describe(::name, 0);                   \
  }
