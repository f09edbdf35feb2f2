// Makes a function of C++ into one that Python can call.
#pragma once

#include "conversion.h"

namespace kernseal {

// `Type` is the plain function type of a pointer or a lambda.
template <class Callable>
struct SignatureOf : SignatureOf<decltype(&Callable::operator())> {};

template <class Result, class... Parameters, bool kNoexcept>
struct SignatureOf<Result (*)(Parameters...) noexcept(kNoexcept)> {
  using Type = Result(Parameters...);
};

template <class Class, class Result, class... Parameters, bool kNoexcept>
struct SignatureOf<Result (Class::*)(Parameters...) noexcept(kNoexcept)> {
  using Type = Result(Parameters...);
};

template <class Class, class Result, class... Parameters, bool kNoexcept>
struct SignatureOf<Result (Class::*)(Parameters...) const noexcept(kNoexcept)> {
  using Type = Result(Parameters...);
};

using Invoker = Object (*)(void* callable, const Object& arguments);

// Where Python enters C++. It gives what a Callback gives, and no exception leaves it.
inline Handle* Enter(Invoker invoke, void* callable, Handle* arguments, bool* raised) {
  try {
    return invoke(callable, Object::Adopt(arguments)).Release();
  } catch (const c10::Error& error) {
    *raised = true;
    return Object(error.exception()).Release();
  } catch (const std::exception& error) {
    *raised = true;
    return Call("runtime_error", {error.what()}).Release();
  } catch (...) {
    *raised = true;
    return Call("runtime_error", {"C++ threw something that is no std::exception"}).Release();
  }
}

template <class Callable, class Signature, class Indices>
struct Bound;

template <class Callable, class Result, class... Parameters, size_t... kIndices>
struct Bound<Callable, Result(Parameters...), std::index_sequence<kIndices...>> {
  static Object Invoke(void* callable, const Object& arguments) {
    return Run(*static_cast<Callable*>(callable),
               Argument<std::remove_cvref_t<Parameters>>(Item(arguments, kIndices)).Get()...);
  }

  // The result is converted here, since it may refer to an argument.
  static Object Run(Callable& function, std::remove_cvref_t<Parameters>&... arguments) {
    if constexpr (std::is_void_v<Result>) {
      function(static_cast<Parameters&&>(arguments)...);
      return Object();
    } else {
      return Call("same", {function(static_cast<Parameters&&>(arguments)...)});
    }
  }
};

template <class Callable, class Result, class... Parameters>
Object BindAs(const Callable& callable, Result (*)(Parameters...)) {
  using Binding = Bound<Callable, Result(Parameters...), std::index_sequence_for<Parameters...>>;

  // The copy lives as long as the library.
  return Call("function",
              {reinterpret_cast<int64_t>(&Enter), reinterpret_cast<int64_t>(&Binding::Invoke),
               reinterpret_cast<int64_t>(new Callable(callable)), sizeof...(Parameters)});
}

// Gives a NativeFunction of bridge.py.
template <class Callable>
Object Bind(Callable callable) {
  return BindAs(callable, static_cast<typename SignatureOf<Callable>::Type*>(nullptr));
}

}  // namespace kernseal

// Tells a service of the function `body` while the library loads. Emulation needs only the kernels,
// and its linker would keep all the host code that a global's constructor reaches.
#ifdef KERNSEAL_EMULATION
#define KERNSEAL_ANNOUNCE(service, body, ...)
#else
#define KERNSEAL_ANNOUNCE(service, body, ...)                  \
  static const bool KERNSEAL_JOIN(kernseal_announced_, body) = \
      ::kernseal::Call(service, {__VA_ARGS__, ::kernseal::Bind(&body)}).IsNone();
#endif
