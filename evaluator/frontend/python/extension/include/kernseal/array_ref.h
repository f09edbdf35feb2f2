// c10::ArrayRef, and the other types in which operators take their lists and strings.
#pragma once

#include "check.h"

namespace c10 {

using std::make_optional;
using std::nullopt;
using std::nullopt_t;
using std::optional;

// Items that something else owns.
template <class T>
class ArrayRef {
 public:
  using value_type = T;
  using iterator = const T*;
  using const_iterator = const T*;
  using size_type = size_t;

  constexpr ArrayRef() = default;
  constexpr ArrayRef(const T& item) : data_(&item), size_(1) {}
  constexpr ArrayRef(const T* data, size_t size) : data_(data), size_(size) {}
  constexpr ArrayRef(const T* begin, const T* end) : data_(begin), size_(end - begin) {}
  constexpr ArrayRef(const std::initializer_list<T>& items)
      : data_(items.begin()), size_(items.size()) {}

  template <size_t kSize>
  constexpr ArrayRef(const T (&items)[kSize]) : data_(items), size_(kSize) {}

  template <class Container>
    requires std::is_same_v<typename Container::value_type, T> &&
                 requires(const Container& items) { items.data(); }
  constexpr ArrayRef(const Container& items) : data_(items.data()), size_(items.size()) {}

  constexpr const T* data() const { return data_; }
  constexpr size_t size() const { return size_; }
  constexpr bool empty() const { return size_ == 0; }

  constexpr const T* begin() const { return data_; }
  constexpr const T* end() const { return data_ + size_; }
  constexpr const T* cbegin() const { return begin(); }
  constexpr const T* cend() const { return end(); }

  constexpr const T& operator[](size_t index) const { return data_[index]; }
  const T& front() const { return at(0); }
  const T& back() const { return at(size_ - 1); }
  const T& at(size_t index) const {
    TORCH_CHECK(index < size_, "the index ", index, " is outside a list of ", size_);
    return data_[index];
  }

  ArrayRef slice(size_t start) const { return slice(start, size_ - start); }
  ArrayRef slice(size_t start, size_t count) const {
    TORCH_CHECK(start <= size_ && count <= size_ - start, "a slice is outside a list of ", size_);
    return ArrayRef(data_ + start, count);
  }

  constexpr bool equals(ArrayRef other) const {
    if (size_ != other.size_) return false;
    for (size_t i = 0; i < size_; ++i) {
      if (data_[i] != other.data_[i]) return false;
    }
    return true;
  }
  friend constexpr bool operator==(ArrayRef left, ArrayRef right) { return left.equals(right); }

#ifdef KERNSEAL_USES_VECTOR
  std::vector<T> vec() const { return std::vector<T>(begin(), end()); }
  auto rbegin() const { return std::reverse_iterator<iterator>(end()); }
  auto rend() const { return std::reverse_iterator<iterator>(begin()); }
#endif

 private:
  const T* data_ = nullptr;
  size_t size_ = 0;
};

using IntArrayRef = ArrayRef<int64_t>;
using IntList = IntArrayRef;
KERNSEAL_PRINTABLE(IntArrayRef)

template <class T>
  requires std::is_same_v<T, int64_t>
kernseal::Value ToValue(ArrayRef<T> items) {
  return kernseal::Value(kernseal::Value::kIntegers, items.size(), items.data());
}

// Unlike an optional ArrayRef, it can be made from braces or from one item.
template <class T>
class OptionalArrayRef : public optional<ArrayRef<T>> {
 public:
  using Base = optional<ArrayRef<T>>;

  OptionalArrayRef() = default;
  OptionalArrayRef(nullopt_t) {}
  OptionalArrayRef(const Base& items) : Base(items) {}
  OptionalArrayRef(const T& item) : Base(ArrayRef<T>(item)) {}
  OptionalArrayRef(const std::initializer_list<T>& items) : Base(ArrayRef<T>(items)) {}

  template <class Items>
    requires(!std::is_arithmetic_v<Items> && std::is_convertible_v<const Items&, ArrayRef<T>>)
  OptionalArrayRef(const Items& items) : Base(ArrayRef<T>(items)) {}
};

using OptionalIntArrayRef = OptionalArrayRef<int64_t>;

inline int64_t multiply_integers(IntArrayRef factors) {
  int64_t product = 1;
  for (const int64_t factor : factors) product *= factor;
  return product;
}

#ifdef KERNSEAL_USES_STRING
using std::string_view;
#endif

}  // namespace c10

namespace kernseal {

// Unlike a parameter of the type const char*, this does not take the number 0.
template <class T>
concept IsAnyText = IsText<T> || std::is_convertible_v<const T&, const char*>;

// A parameter that takes any kind of string.
struct Text {
  template <IsAnyText String>
  Text(const String& text) : value(text) {}

  friend Value ToValue(const Text& text) { return text.value; }

  Value value;
};

}  // namespace kernseal
