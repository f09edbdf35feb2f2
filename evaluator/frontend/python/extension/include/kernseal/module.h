// PYBIND11_MODULE, and the part of pybind11 that defines functions.
#pragma once

#include "binding.h"

namespace pybind11 {

class object {
 public:
  using HoldsAnyObject = void;

  object() = default;
  explicit object(const kernseal::Object& held) : held_(held) {}

  bool is_none() const { return held_.IsNone(); }
  template <class T>
  T cast() const {
    return kernseal::FromObject<T>(held_);
  }

  friend kernseal::Value ToValue(const object& self) { return self.held_; }

 protected:
  kernseal::Object held_;
};

using handle = object;

struct none : object {};

class tuple : public object {
 public:
  explicit tuple(const kernseal::Object& held) : object(kernseal::Convert(held, "sequence")) {}

  size_t size() const { return held_->length; }
  object operator[](size_t index) const { return object(kernseal::Item(held_, index)); }
};

template <class... Items>
tuple make_tuple(const Items&... items) {
  return tuple(kernseal::Call("tuple", {items...}));
}

template <class T>
T cast(const object& from) {
  return from.cast<T>();
}

template <class T>
  requires(!std::is_base_of_v<object, T>)
object cast(const T& value) {
  return object(kernseal::Call("same", {value}));
}

// A parameter's name, and after an assignment its default.
class arg {
 public:
  explicit arg(const char* name) : parameter_(kernseal::Call("tuple", {name})), name_(name) {}

  template <class T>
  arg operator=(const T& otherwise) const {
    arg with_default(name_);
    with_default.parameter_ = kernseal::Call("tuple", {name_, otherwise});
    return with_default;
  }

  arg noconvert(bool = true) const { return *this; }
  arg none(bool = true) const { return *this; }

  friend kernseal::Value ToValue(const arg& self) { return self.parameter_; }

 private:
  kernseal::Object parameter_;
  const char* name_;
};

inline namespace literals {
inline arg operator""_a(const char* name, size_t) { return arg(name); }
}  // namespace literals

// These change nothing in a recording.
struct gil_scoped_release {};
struct gil_scoped_acquire {};
struct kw_only {};
struct pos_only {};
template <class... Guards>
struct call_guard {};
enum class return_value_policy { automatic, take_ownership, copy, move, reference };

template <class... Parameters>
struct OverloadChooser {
  template <class Result>
  constexpr auto operator()(Result (*function)(Parameters...)) const {
    return function;
  }
};

template <class... Parameters>
constexpr OverloadChooser<Parameters...> overload_cast;

class module_ {
 public:
  using HoldsAnyObject = void;

  struct Attribute {
    template <class T>
    void operator=(const T& value) const {
      kernseal::CallMethod(module, "__setattr__", {name, value});
    }

    kernseal::Object module;
    const char* name;
  };

  explicit module_(const kernseal::Object& module) : module_object_(module) {}

  template <class Callable, class... Extras>
  module_& def(const char* name, Callable callable, const Extras&... extras) {
    kernseal::Call("define", {module_object_, name, kernseal::Bind(callable), Extra(extras)...});
    return *this;
  }

  Attribute attr(const char* name) const { return {module_object_, name}; }
  Attribute doc() const { return attr("__doc__"); }

 private:
  // Python is given the parameters and the docstring.
  template <class T>
  static kernseal::Value Extra(const T& extra) {
    if constexpr (std::is_same_v<T, arg> || std::is_convertible_v<T, const char*>) {
      return extra;
    } else {
      return {};
    }
  }

  kernseal::Object module_object_;
};

using module = module_;

}  // namespace pybind11

namespace py = pybind11;

namespace torch {

template <class Callable>
Callable wrap_pybind_function(Callable callable) {
  return callable;
}

}  // namespace torch

// Python runs the body once the library is loaded.
#define PYBIND11_MODULE(name, variable, ...)                                      \
  void KERNSEAL_JOIN(PyInit_, name)(::pybind11::module_&);                        \
  KERNSEAL_ANNOUNCE("module", KERNSEAL_JOIN(PyInit_, name), KERNSEAL_QUOTE(name)) \
  void KERNSEAL_JOIN(PyInit_, name)(::pybind11::module_ & variable)
