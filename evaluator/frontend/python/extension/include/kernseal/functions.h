// The functions of at:: and torch:: that no schema describes, and the arithmetic of tensors.
#pragma once

#include "conversion.h"

#define KERNSEAL_ARITHMETIC(sign, method, reflected)                     \
  inline Tensor operator sign(const Tensor& left, const Tensor& right) { \
    return Tensor(kernseal::CallMethod(left, method, {right}));          \
  }                                                                      \
  inline Tensor operator sign(const Tensor& left, const Scalar& right) { \
    return Tensor(kernseal::CallMethod(left, method, {right}));          \
  }                                                                      \
  inline Tensor operator sign(const Scalar& left, const Tensor& right) { \
    return Tensor(kernseal::CallMethod(right, reflected, {left}));       \
  }

namespace at {

KERNSEAL_ARITHMETIC(+, "__add__", "__radd__")
KERNSEAL_ARITHMETIC(-, "__sub__", "__rsub__")
KERNSEAL_ARITHMETIC(*, "__mul__", "__rmul__")
KERNSEAL_ARITHMETIC(/, "__truediv__", "__rtruediv__")
KERNSEAL_ARITHMETIC(%, "__mod__", "__rmod__")
KERNSEAL_ARITHMETIC(&, "__and__", "__rand__")
KERNSEAL_ARITHMETIC(|, "__or__", "__ror__")
KERNSEAL_ARITHMETIC(^, "__xor__", "__rxor__")
KERNSEAL_ARITHMETIC(<, "lt", "gt")
KERNSEAL_ARITHMETIC(<=, "le", "ge")
KERNSEAL_ARITHMETIC(>, "gt", "lt")
KERNSEAL_ARITHMETIC(>=, "ge", "le")
KERNSEAL_ARITHMETIC(==, "eq", "eq")
KERNSEAL_ARITHMETIC(!=, "ne", "ne")

namespace Reduction {
enum Reduction { None, Mean, Sum };
}

#ifdef KERNSEAL_FUNCTIONS
KERNSEAL_FUNCTIONS
#endif

inline int64_t numel(const Tensor& tensor) { return tensor.numel(); }
inline int64_t size(const Tensor& tensor, int64_t dimension) { return tensor.size(dimension); }
inline int64_t stride(const Tensor& tensor, int64_t dimension) { return tensor.stride(dimension); }
inline bool is_floating_point(const Tensor& tensor) { return tensor.is_floating_point(); }

inline optional<Device> device_of(const Tensor& tensor) {
  return tensor.defined() ? optional<Device>(tensor.device()) : nullopt;
}

inline int64_t maybe_wrap_dim(int64_t dimension, int64_t rank) {
  if (rank == 0) rank = 1;
  TORCH_CHECK_INDEX(-rank <= dimension && dimension < rank, "there is no dimension ", dimension);
  return dimension < 0 ? dimension + rank : dimension;
}

// Over the GPU's memory it is a view. The host's memory is copied.
inline Tensor from_blob(void* data, IntArrayRef sizes, IntArrayRef strides,
                        const TensorOptions& options = {}) {
  const int64_t address = reinterpret_cast<int64_t>(data);
  return Tensor(kernseal::Call("from_blob", {address, sizes, strides, options}));
}
inline Tensor from_blob(void* data, IntArrayRef sizes, const TensorOptions& options = {}) {
  return from_blob(data, sizes, IntArrayRef(), options);
}

// A number, a list of numbers, or braces around either.
class TensorData {
 public:
  TensorData(std::initializer_list<TensorData> items) : data_(kernseal::Call("list", {})) {
    for (const TensorData& item : items) kernseal::CallMethod(data_, "append", {item.data_});
  }
  template <class T>
    requires std::is_arithmetic_v<T> || kernseal::IsRange<T>
  TensorData(const T& data) : data_(data) {}

  const kernseal::Value& value() const { return data_; }

 private:
  kernseal::Value data_;
};

inline Tensor tensor(const TensorData& data, const TensorOptions& options = {}) {
  return Tensor(kernseal::Call("tensor", {data.value(), options}));
}

// A recording has one device and no gradients, so these guard nothing.
struct NoGradGuard {};
struct AutoGradMode {
  explicit AutoGradMode(bool) {}
};

}  // namespace at

namespace c10 {

struct InferenceMode {
  explicit InferenceMode(bool = true) {}
};

struct DeviceGuard {
  explicit DeviceGuard(Device) {}
};

struct OptionalDeviceGuard {
  explicit OptionalDeviceGuard(optional<Device> = {}) {}
};

}  // namespace c10

namespace torch::cuda {

inline bool is_available() { return true; }
inline int device_count() { return 1; }
inline void synchronize(int64_t = -1) {}

}  // namespace torch::cuda
