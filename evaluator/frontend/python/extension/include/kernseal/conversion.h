// Converts Python's objects to the types of C++: a function's arguments, and an operator's results.
#pragma once

#include "tensor.h"

namespace kernseal {

// Raises a TypeError unless the object can be of that kind. conversion.py lists the kinds.
inline Object Convert(const Object& object, const char* kind) {
  return Call("convert", {object, kind});
}

template <class T>
T IntegerFromObject(const Object& object) {
  const int64_t integer = Convert(object, "int")->integer;
  const bool fits = static_cast<int64_t>(static_cast<T>(integer)) == integer;
  if (!fits || (integer < 0 && std::is_unsigned_v<T>)) Call("out_of_range", {object});
  return integer;
}

template <class T, size_t... kIndices>
T TupleFromObject(const Object& object, std::index_sequence<kIndices...>) {
  const Object items = Call("convert", {object, "sequence", sizeof...(kIndices)});
  return T{FromObject<std::tuple_element_t<kIndices, T>>(Item(items, kIndices))...};
}

template <class T>
T FromObject(const Object& object) {
  if constexpr (std::is_same_v<T, at::Tensor>) {
    return T(Convert(object, "Tensor"));
  } else if constexpr (std::is_same_v<T, Object> || requires { typename T::HoldsAnyObject; }) {
    return T(object);
  } else if constexpr (std::is_same_v<T, bool>) {
    return Convert(object, "bool")->integer;
  } else if constexpr (std::is_integral_v<T>) {
    return IntegerFromObject<T>(object);
  } else if constexpr (std::is_floating_point_v<T>) {
    return Convert(object, "float")->real;
  } else if constexpr (std::is_same_v<T, c10::Scalar>) {
    const Object number = Convert(object, "number");
    return number->is_real ? T(number->real) : T(number->integer);
  } else if constexpr (std::is_same_v<T, c10::ScalarType>) {
    return ScalarTypeNamed(Convert(object, "dtype")->text);
  } else if constexpr (std::is_same_v<T, c10::Device>) {
    const Object device = Convert(object, "device");
    return T(device->is_cuda ? c10::kCUDA : c10::kCPU, device->integer);
  } else if constexpr (std::is_same_v<T, const char*> || IsText<T>) {
    // The text lives as long as the caller's object.
    return T(Convert(object, "str")->text);
  } else if constexpr (IsOptional<T>) {
    return object.IsNone() ? T() : T(FromObject<typename T::value_type>(object));
  } else if constexpr (IsTuple<T>) {
    return TupleFromObject<T>(object, std::make_index_sequence<std::tuple_size<T>::value>());
  } else if constexpr (requires(T items) { items.pop_back(); }) {
    const Object sequence = Convert(object, "sequence");
    T items;
    for (int64_t i = 0; i < sequence->length; ++i) {
      items.push_back(FromObject<typename T::value_type>(Item(sequence, i)));
    }
    return items;
  } else {
    Call("unsupported_type", {SignatureWith<T>()});
    __builtin_unreachable();
  }
}

// One argument of a bound function, with whatever it points into.
template <class T>
struct Argument {
  explicit Argument(const Object& given) : source(given), value(FromObject<T>(source)) {}
  T& Get() { return value; }

  Object source;
  T value;
};

template <class T>
struct Argument<c10::ArrayRef<T>> {
  explicit Argument(const Object& given) {
    const Object sequence = Convert(given, "sequence");
    storage.items = new T[sequence->length];
    for (int64_t i = 0; i < sequence->length; ++i) {
      storage.items[i] = FromObject<T>(Item(sequence, i));
    }
    value = c10::ArrayRef<T>(storage.items, sequence->length);
  }
  c10::ArrayRef<T>& Get() { return value; }

  struct Storage {
    ~Storage() { delete[] items; }
    T* items = nullptr;
  } storage;
  c10::ArrayRef<T> value;
};

template <class T>
struct Argument<std::optional<c10::ArrayRef<T>>> {
  explicit Argument(const Object& given) : list(given.IsNone() ? Call("list", {}) : given) {
    if (!given.IsNone()) value = c10::OptionalArrayRef<T>(list.value);
  }
  c10::OptionalArrayRef<T>& Get() { return value; }

  Argument<c10::ArrayRef<T>> list;
  c10::OptionalArrayRef<T> value;
};

template <class T>
struct Argument<c10::OptionalArrayRef<T>> : Argument<std::optional<c10::ArrayRef<T>>> {
  using Argument<std::optional<c10::ArrayRef<T>>>::Argument;
};

// pybind11 takes a number for a pointer to one, and so no tensor.
template <class T>
  requires std::is_arithmetic_v<T> && (!std::is_same_v<T, const char>)
struct Argument<T*> {
  explicit Argument(const Object& given) : number(FromObject<std::remove_const_t<T>>(given)) {}
  T*& Get() { return pointer; }

  T number;
  T* pointer = &number;
};

}  // namespace kernseal
