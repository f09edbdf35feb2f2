// Devices, memory formats and c10::TensorOptions.
#pragma once

#include "array_ref.h"
#include "scalar.h"

namespace c10 {

enum class DeviceType : int8_t { CPU, CUDA };
constexpr DeviceType kCPU = DeviceType::CPU;
constexpr DeviceType kCUDA = DeviceType::CUDA;

inline const char* toString(DeviceType type) { return type == kCUDA ? "cuda" : "cpu"; }
KERNSEAL_PRINTABLE(DeviceType)

using DeviceIndex = int8_t;

class Device {
 public:
  using Type = DeviceType;

  Device(DeviceType type, DeviceIndex index = -1) : type_(type), index_(index) {}
  template <kernseal::IsAnyText String>
  Device(const String& name) {
    const kernseal::Object device = kernseal::Call("convert", {name, "device"});
    type_ = device->is_cuda ? kCUDA : kCPU;
    index_ = device->integer;
  }

  DeviceType type() const { return type_; }
  DeviceIndex index() const { return index_; }
  bool has_index() const { return index_ >= 0; }
  bool is_cuda() const { return type_ == kCUDA; }
  bool is_cpu() const { return type_ == kCPU; }
#ifdef KERNSEAL_USES_STRING
  std::string str() const { return c10::str(*this); }
#endif

  friend bool operator==(const Device& left, const Device& right) {
    return left.type_ == right.type_ && left.index_ == right.index_;
  }
  friend kernseal::Value ToValue(const Device& device) {
    return kernseal::Call("device", {toString(device.type_), device.index_});
  }

 private:
  DeviceType type_;
  DeviceIndex index_;
};

KERNSEAL_PRINTABLE(Device)

enum class Layout : int8_t { Strided };
constexpr Layout kStrided = Layout::Strided;

inline kernseal::Value ToValue(Layout) { return kernseal::Value::TorchName("strided"); }

enum class MemoryFormat : int8_t { Contiguous, Preserve, ChannelsLast, ChannelsLast3d };

inline kernseal::Value ToValue(MemoryFormat format) {
  const char* const names[] = {"contiguous_format", "preserve_format", "channels_last",
                               "channels_last_3d"};
  return kernseal::Value::TorchName(names[int(format)]);
}

// Each setter gives a changed copy. Gradients and pinned memory mean nothing to a recording.
class TensorOptions {
 public:
  TensorOptions() = default;
  TensorOptions(ScalarType type) : type_(type) {}
  TensorOptions(caffe2::TypeMeta type) : type_(type.toScalarType()) {}
  TensorOptions(Device device) : device_(device) {}
  TensorOptions(DeviceType type, DeviceIndex index = -1) : device_(Device(type, index)) {}
  template <kernseal::IsAnyText String>
  TensorOptions(const String& device) : device_(Device(device)) {}
  TensorOptions(MemoryFormat format) : format_(format) {}
  TensorOptions(Layout) {}

  TensorOptions dtype(optional<ScalarType> type) const {
    TensorOptions changed = *this;
    changed.type_ = type;
    return changed;
  }
  TensorOptions dtype(caffe2::TypeMeta type) const { return dtype(type.toScalarType()); }
  template <class T>
  TensorOptions dtype() const {
    return dtype(CppTypeToScalarType<T>::value);
  }

  TensorOptions device(optional<Device> device) const {
    TensorOptions changed = *this;
    changed.device_ = device;
    return changed;
  }
  TensorOptions device(DeviceType type, DeviceIndex index) const {
    return device(Device(type, index));
  }
  TensorOptions device_index(DeviceIndex index) const { return device(kCUDA, index); }

  TensorOptions memory_format(optional<MemoryFormat> format) const {
    TensorOptions changed = *this;
    changed.format_ = format;
    return changed;
  }

  TensorOptions layout(optional<Layout>) const { return *this; }
  TensorOptions requires_grad(optional<bool>) const { return *this; }
  TensorOptions pinned_memory(optional<bool>) const { return *this; }

  caffe2::TypeMeta dtype() const { return scalarTypeToTypeMeta(type_.value_or(kFloat)); }
  Device device() const { return device_.value_or(kCPU); }
  DeviceIndex device_index() const { return device().index(); }
  Layout layout() const { return kStrided; }
  bool requires_grad() const { return false; }

  bool has_dtype() const { return type_.has_value(); }
  bool has_device() const { return device_.has_value(); }
  optional<ScalarType> scalar_type_opt() const { return type_; }
  optional<Device> device_opt() const { return device_; }
  optional<MemoryFormat> memory_format_opt() const { return format_; }

  // As the keyword arguments of a factory.
  friend kernseal::Value ToValue(const TensorOptions& options) {
    return kernseal::Call("keywords", {"dtype", options.type_, "device", options.device_,
                                       "memory_format", options.format_});
  }

 private:
  optional<ScalarType> type_;
  optional<Device> device_;
  optional<MemoryFormat> format_;
};

inline TensorOptions dtype(ScalarType type) { return type; }
inline TensorOptions dtype(caffe2::TypeMeta type) { return type; }
template <class T>
TensorOptions dtype() {
  return CppTypeToScalarType<T>::value;
}
inline TensorOptions device(Device device) { return device; }
inline TensorOptions layout(Layout layout) { return layout; }
inline TensorOptions memory_format(MemoryFormat format) { return format; }
inline TensorOptions requires_grad(bool = true) { return {}; }

}  // namespace c10

namespace at {
using namespace c10;
}

namespace torch {

using namespace at;

using Dtype = ScalarType;
constexpr Dtype kUInt8 = kByte, kU8 = kByte;
constexpr Dtype kInt8 = kChar, kI8 = kChar;
constexpr Dtype kInt16 = kShort, kI16 = kShort;
constexpr Dtype kInt32 = kInt, kI32 = kInt;
constexpr Dtype kInt64 = kLong, kI64 = kLong;
constexpr Dtype kFloat16 = kHalf, kF16 = kHalf;
constexpr Dtype kFloat32 = kFloat, kF32 = kFloat;
constexpr Dtype kFloat64 = kDouble, kF64 = kDouble;

}  // namespace torch
