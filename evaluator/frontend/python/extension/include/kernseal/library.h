// TORCH_LIBRARY and its kin, which define operators for torch.ops.
#pragma once

#include "binding.h"

// Those under which an extension may register a function. library.py ranks them.
#define KERNSEAL_DISPATCH_KEYS(X) \
  X(CPU)                          \
  X(CUDA)                         \
  X(Meta)                         \
  X(Autograd)                     \
  X(AutogradCPU)                  \
  X(AutogradCUDA)                 \
  X(Autocast)                     \
  X(AutocastCUDA)                 \
  X(BackendSelect) X(CatchAll) X(CompositeExplicitAutograd) X(CompositeImplicitAutograd)

namespace c10 {

#define KERNSEAL_KEY(name) name,
enum class DispatchKey { KERNSEAL_DISPATCH_KEYS(KERNSEAL_KEY) };

inline const char* toString(DispatchKey key) {
#define KERNSEAL_KEY_NAME(name) #name,
  const char* const names[] = {KERNSEAL_DISPATCH_KEYS(KERNSEAL_KEY_NAME)};
  return names[int(key)];
}

}  // namespace c10

namespace kernseal {

template <class Given>
Object SchemaType();

template <class Tuple, size_t... kIndices>
Object SchemaTypes(std::index_sequence<kIndices...>) {
  return Call("tuple", {SchemaType<std::tuple_element_t<kIndices, Tuple>>()...});
}

// How a schema writes the type. For several results, or none, it is a tuple of such texts.
template <class Given>
Object SchemaType() {
  using T = std::remove_cvref_t<Given>;

  if constexpr (std::is_void_v<T>) {
    return Call("tuple", {});
  } else if constexpr (std::is_same_v<T, at::Tensor>) {
    return Message("Tensor");
  } else if constexpr (std::is_same_v<T, bool>) {
    return Message("bool");
  } else if constexpr (std::is_arithmetic_v<T>) {
    return Message(std::is_integral_v<T> ? "int" : "float");
  } else if constexpr (std::is_same_v<T, c10::Scalar>) {
    return Message("Scalar");
  } else if constexpr (std::is_same_v<T, c10::ScalarType>) {
    return Message("ScalarType");
  } else if constexpr (std::is_same_v<T, c10::Device>) {
    return Message("Device");
  } else if constexpr (IsText<T>) {
    return Message("str");
  } else if constexpr (IsOptional<T> || IsRange<T>) {
    return Message(SchemaType<typename T::value_type>()->text, IsOptional<T> ? "?" : "[]");
  } else if constexpr (IsTuple<T>) {
    return SchemaTypes<T>(std::make_index_sequence<std::tuple_size<T>::value>());
  } else {
    return Call("unsupported_type", {SignatureWith<T>()});
  }
}

// The types of the result and of each parameter.
template <class Result, class... Parameters>
Object SchemaOf(Result (*)(Parameters...)) {
  return Call("tuple", {SchemaType<Result>(), SchemaType<Parameters>()...});
}

}  // namespace kernseal

namespace torch {

// A function, and perhaps the dispatch key that it is for.
struct CppFunction {
  template <class Callable>
  CppFunction(Callable callable) : function(kernseal::Bind(callable)) {
    using Signature = typename kernseal::SignatureOf<Callable>::Type;
    types = kernseal::SchemaOf(static_cast<Signature*>(nullptr));
  }

  kernseal::Object function;
  kernseal::Object types;
  const char* key = nullptr;
};

inline CppFunction dispatch(DispatchKey key, CppFunction function) {
  function.key = toString(key);
  return function;
}
inline CppFunction dispatch(DeviceType type, CppFunction function) {
  return dispatch(type == kCUDA ? DispatchKey::CUDA : DispatchKey::CPU, function);
}

class Library {
 public:
  using HoldsAnyObject = void;

  // `block` is a Block of library.py.
  explicit Library(const kernseal::Object& block) : block_(block) {}

  Library& def(kernseal::Text schema) {
    kernseal::CallMethod(block_, "define", {schema});
    return *this;
  }
  Library& def(kernseal::Text name_or_schema, const CppFunction& function) {
    kernseal::CallMethod(block_, "define", {name_or_schema, function.types});
    return impl(name_or_schema, function);
  }

  Library& impl(kernseal::Text name, const CppFunction& function) {
    const char* const key = function.key ? function.key : "";
    kernseal::CallMethod(block_, "implement", {name, function.function, key});
    return *this;
  }
  template <class Key>
  Library& impl(kernseal::Text name, Key key, const CppFunction& function) {
    return impl(name, dispatch(key, function));
  }

 private:
  kernseal::Object block_;
};

}  // namespace torch

// Python runs the body once the library is loaded.
#define KERNSEAL_LIBRARY(space, key, variable, body)                           \
  static void body(::torch::Library&);                                         \
  KERNSEAL_ANNOUNCE("library", body, space, toString(::c10::DispatchKey::key)) \
  static void body(::torch::Library& variable)

#define KERNSEAL_UNIQUE_NAME KERNSEAL_JOIN(kernseal_library_, __COUNTER__)

#define TORCH_LIBRARY(space, variable) \
  KERNSEAL_LIBRARY(#space, CatchAll, variable, KERNSEAL_UNIQUE_NAME)
#define TORCH_LIBRARY_FRAGMENT(space, variable) TORCH_LIBRARY(space, variable)
#define TORCH_LIBRARY_IMPL(space, key, variable) \
  KERNSEAL_LIBRARY(#space, key, variable, KERNSEAL_UNIQUE_NAME)

#define TORCH_FN(...) (__VA_ARGS__)
#define TORCH_SELECTIVE_NAME(name) name
#define TORCH_SELECTIVE_SCHEMA(schema) schema
