// Tensor::index and Tensor::index_put_, which index as Python does.
#pragma once

#include "tensor.h"

namespace at::indexing {

constexpr nullopt_t None = nullopt;

struct EllipsisIndexType {};
constexpr EllipsisIndexType Ellipsis;

class Slice {
 public:
  Slice(optional<int64_t> start = {}, optional<int64_t> stop = {}, optional<int64_t> step = {})
      : slice_(kernseal::Call("slice", {start, stop, step})) {}

 private:
  friend class TensorIndex;
  kernseal::Object slice_;
};

class TensorIndex {
 public:
  TensorIndex(nullopt_t) {}
  TensorIndex(EllipsisIndexType) : index_(kernseal::Call("ellipsis", {})) {}
  TensorIndex(const Slice& slice) : index_(slice.slice_) {}
  TensorIndex(const Tensor& tensor) : index_(tensor) {}
  TensorIndex(const char* dots) : TensorIndex(Ellipsis) {
    TORCH_CHECK_VALUE(strcmp(dots, "...") == 0, "the only string that is an index is \"...\"");
  }
  template <class T>
    requires std::is_integral_v<T>
  TensorIndex(T index) : index_(index) {}

  const kernseal::Value& value() const { return index_; }

 private:
  kernseal::Value index_;
};

inline kernseal::Object ToTuple(ArrayRef<TensorIndex> indices) {
  kernseal::Object tuple = kernseal::Call("tuple", {});
  for (const TensorIndex& index : indices) {
    tuple = kernseal::CallMethod(tuple, "__add__", {kernseal::Call("tuple", {index.value()})});
  }
  return tuple;
}

}  // namespace at::indexing

namespace at {

inline Tensor Tensor::index(ArrayRef<indexing::TensorIndex> indices) const {
  return Tensor(Method("__getitem__", {ToTuple(indices)}));
}

inline Tensor& Tensor::index_put_(ArrayRef<indexing::TensorIndex> indices,
                                  const Scalar& value) const {
  Method("__setitem__", {ToTuple(indices), value});
  return const_cast<Tensor&>(*this);
}

inline Tensor& Tensor::index_put_(ArrayRef<indexing::TensorIndex> indices, const Tensor& values,
                                  bool accumulate) const {
  if (accumulate) {
    Method("index_put_", {ToTuple(indices), values, true});
  } else {
    Method("__setitem__", {ToTuple(indices), values});
  }
  return const_cast<Tensor&>(*this);
}

}  // namespace at
