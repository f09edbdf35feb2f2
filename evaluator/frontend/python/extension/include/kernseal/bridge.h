// The one way from an extension to Python. bridge.py has the other side of each struct here.
//
// These headers are parsed three times for every kernel, so they leave out <string>, <vector> and
// the like. A macro KERNSEAL_USES_* says that the source needs one, and that it is included.
#pragma once

#include <assert.h>
#include <float.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <initializer_list>
#include <iosfwd>
#include <limits>
#include <optional>
#include <type_traits>
#include <utility>

#ifdef __CUDACC__
#define KERNSEAL_HOST_DEVICE __host__ __device__
#else
#define KERNSEAL_HOST_DEVICE
#endif

#define KERNSEAL_JOIN_EXPANDED(first, second) first##second
#define KERNSEAL_JOIN(first, second) KERNSEAL_JOIN_EXPANDED(first, second)
#define KERNSEAL_QUOTE_EXPANDED(...) #__VA_ARGS__
#define KERNSEAL_QUOTE(...) KERNSEAL_QUOTE_EXPANDED(__VA_ARGS__)

namespace kernseal {

// A Python object, with what C++ can read of it without a call. Python owns the memory, and keeps
// the object until `references` is 0.
struct Handle {
  int64_t references;
  int64_t integer;
  double real;
  bool is_real;
  bool is_cuda;
  // A string, an exception's message, or the name of a dtype. For a tensor, that of its dtype.
  const char* text;
  // The items of a sequence, or the dimensions of a tensor.
  int64_t length;
  const int64_t* sizes;
  const int64_t* strides;
};

class Value;

// Gives the result with one reference, or null for None. If it sets `raised`, the result is an
// exception.
using Callback = Handle* (*)(const char* service, const Value* arguments, int64_t count,
                             bool* raised);

// The address comes through the environment, since a global's constructor may need it before
// Python can reach the library.
inline Callback Python() {
  static const unsigned long long address = strtoull(getenv("KERNSEAL_CALLBACK"), nullptr, 10);
  return reinterpret_cast<Callback>(address);
}

// One reference to a Python object. By default it is None.
class Object {
 public:
  Object() = default;
  Object(const Object& other) : handle_(other.handle_) {
    if (handle_) ++handle_->references;
  }
  Object(Object&& other) noexcept : handle_(other.Release()) {}
  Object& operator=(Object other) noexcept {
    Handle* const previous = handle_;
    handle_ = other.handle_;
    other.handle_ = previous;
    return *this;
  }
  ~Object() {
    if (handle_ && --handle_->references == 0) Free();
  }

  // Takes over a reference that has been counted.
  static Object Adopt(Handle* handle) {
    Object object;
    object.handle_ = handle;
    return object;
  }

  // Hands the reference to the caller.
  Handle* Release() {
    Handle* const handle = handle_;
    handle_ = nullptr;
    return handle;
  }

  bool IsNone() const { return handle_ == nullptr; }
  const Handle* operator->() const { return handle_; }

 private:
  void Free() const;

  Handle* handle_ = nullptr;
};

template <class T>
concept IsText = requires(const T& text) { text.substr(0).data(); };
template <class T>
concept IsOptional = requires(const T& optional) { optional.has_value(); };
template <class T>
concept IsRange = requires(const T& range) { range.begin() != range.end(); };
template <class T>
concept IsTuple = requires { std::tuple_size<T>::value; };

// An argument on its way to Python. It may point into what it was made from.
//
// A type of ours converts through a function ToValue beside it.
class Value {
 public:
  enum Kind : int64_t { kObject, kBool, kInteger, kReal, kText, kIntegers, kTorchName };

  Value() = default;
  Value(Kind kind, int64_t integer, const void* pointer = nullptr)
      : kind_(kind), integer_(integer), pointer_(pointer) {}
  Value(const Object& object) : object_(object) {}
  Value(const char* text) : Value(kText, strlen(text), text) {}
  Value(bool flag) : Value(kBool, flag) {}
  Value(double real) : kind_(kReal), real_(real) {}
  Value(std::nullopt_t) {}
  Value(std::nullptr_t) {}

  template <class T>
  Value(const T& value);

  // A member of the module `torch`, such as "float32".
  static Value TorchName(const char* name) { return Value(kTorchName, strlen(name), name); }

 private:
  Kind kind_ = kObject;
  int64_t integer_ = 0;
  double real_ = 0;
  const void* pointer_ = nullptr;
  Object object_;
};

}  // namespace kernseal

namespace c10 {

// Carries a Python exception through the frames of C++.
class Error : public std::exception {
 public:
  explicit Error(const kernseal::Object& exception) : exception_(exception) {}

  const char* what() const noexcept override { return exception_->text; }
  const char* what_without_backtrace() const noexcept { return what(); }
  const kernseal::Object& exception() const { return exception_; }

 private:
  kernseal::Object exception_;
};

}  // namespace c10

namespace kernseal {

// Runs one of the services of services.py. Throws c10::Error.
inline Object Call(const char* service, std::initializer_list<Value> arguments) {
#ifdef KERNSEAL_EMULATION
  // Emulation runs no host code, but it links all that a global's constructor reaches.
  __builtin_trap();
#endif
  bool raised = false;
  Object result = Object::Adopt(Python()(service, arguments.begin(), arguments.size(), &raised));
  if (raised) throw c10::Error(result);
  return result;
}

// `keywords` is a dict, or None.
inline Object CallMethod(const Value& object, const char* name,
                         std::initializer_list<Value> arguments, const Value& keywords = {}) {
  return Call("method", {object, name, Call("tuple", arguments), keywords});
}

inline Object Item(const Object& sequence, int64_t index) {
  return Call("item", {sequence, index});
}

inline void Object::Free() const { Call("free", {reinterpret_cast<int64_t>(handle_)}); }

// Ends the recording as UNSUPPORTED.
[[noreturn]] inline void Unsupported(const char* what) {
  Call("unsupported", {what});
  __builtin_unreachable();
}

// A text that ends with "[with T = the type]".
template <class T>
const char* SignatureWith() {
  return __PRETTY_FUNCTION__;
}

template <class Tuple, size_t... kIndices>
Object TupleToObject(const Tuple& tuple, std::index_sequence<kIndices...>) {
  using std::get;
  return Call("tuple", {Value(get<kIndices>(tuple))...});
}

template <class T>
Value AnyToValue(const T& value) {
  if constexpr (requires { ToValue(value); }) {
    return ToValue(value);
  } else if constexpr (std::is_floating_point_v<T>) {
    return Value(static_cast<double>(value));
  } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
    return Value(Value::kInteger, static_cast<int64_t>(value));
  } else if constexpr (std::is_convertible_v<T, const char*>) {
    return Value(static_cast<const char*>(value));
  } else if constexpr (IsText<T>) {
    return Value(Value::kText, value.size(), value.data());
  } else if constexpr (IsOptional<T>) {
    return value.has_value() ? Value(*value) : Value();
  } else if constexpr (IsRange<T>) {
    const Object list = Call("list", {});
    for (const auto& item : value) CallMethod(list, "append", {item});
    return list;
  } else if constexpr (IsTuple<T>) {
    return TupleToObject(value, std::make_index_sequence<std::tuple_size<T>::value>());
  } else {
    Call("unsupported_type", {SignatureWith<T>()});
    return Value();
  }
}

template <class T>
Value::Value(const T& value) : Value(AnyToValue(value)) {}

}  // namespace kernseal
