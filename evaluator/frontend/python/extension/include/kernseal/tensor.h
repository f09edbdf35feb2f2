// at::Tensor: a reference to a tensor of Python's.
//
// Its operators are not written here. operators.py declares those that a source names, from
// PyTorch's schemas, in the macros KERNSEAL_METHODS and KERNSEAL_FUNCTIONS.
#pragma once

#include "accessor.h"
#include "options.h"

namespace kernseal {

// Converts a Python object to a T. conversion.h has the definition.
template <class T>
T FromObject(const Object& object);

}  // namespace kernseal

namespace at {

class Tensor;
using TensorList = ArrayRef<Tensor>;

namespace indexing {
class TensorIndex;
}

// What Tensor::type gives.
class DeprecatedTypeProperties {
 public:
  explicit DeprecatedTypeProperties(TensorOptions options) : options_(options) {}

  ScalarType scalarType() const { return options_.dtype().toScalarType(); }
  DeviceType device_type() const { return options_.device().type(); }
  bool is_cuda() const { return device_type() == kCUDA; }
  TensorOptions options() const { return options_; }
  operator TensorOptions() const { return options_; }

  bool operator==(const DeprecatedTypeProperties& other) const {
    return scalarType() == other.scalarType() && is_cuda() == other.is_cuda();
  }
  friend const char* toString(const DeprecatedTypeProperties& type) {
    return c10::toString(type.scalarType());
  }

 private:
  TensorOptions options_;
};

class Tensor {
 public:
  Tensor() = default;
  Tensor(const Tensor&) = default;
  Tensor(Tensor&&) = default;
  explicit Tensor(kernseal::Object object) : object_(std::move(object)) {}

  Tensor& operator=(const Tensor&) & = default;
  Tensor& operator=(Tensor&&) & = default;

  // An assignment to a temporary, as in `x[0] = y`, writes its elements.
  Tensor& operator=(const Tensor& source) && { return Update("copy_", source); }
  Tensor& operator=(Tensor&& source) && { return Update("copy_", source); }
  Tensor& operator=(const Scalar& value) && { return Update("fill_", value); }

  bool defined() const { return !object_.IsNone(); }
  bool is_same(const Tensor& other) const {
    return object_.operator->() == other.object_.operator->();
  }
  void reset() { object_ = {}; }

  // Shape. An undefined tensor has no elements.
  int64_t dim() const { return sizes().size(); }
  int64_t ndimension() const { return dim(); }
  int64_t numel() const { return multiply_integers(sizes()); }
  int64_t size(int64_t dimension) const { return sizes()[Wrap(dimension)]; }
  int64_t stride(int64_t dimension) const { return strides()[Wrap(dimension)]; }
  int64_t storage_offset() const { return Method("storage_offset")->integer; }
  IntArrayRef strides() const { return IntArrayRef(Defined()->strides, dim()); }
  IntArrayRef sizes() const {
    static constexpr int64_t kNoElements = 0;
    return defined() ? IntArrayRef(object_->sizes, object_->length) : IntArrayRef(kNoElements);
  }

  // Type.
  ScalarType scalar_type() const {
    return defined() ? kernseal::ScalarTypeNamed(object_->text) : ScalarType::Undefined;
  }
  caffe2::TypeMeta dtype() const { return scalarTypeToTypeMeta(scalar_type()); }
  DeprecatedTypeProperties type() const { return DeprecatedTypeProperties(options()); }
  TensorOptions options() const { return TensorOptions(device()).dtype(scalar_type()); }
  bool is_floating_point() const { return isFloatingType(scalar_type()); }
  bool is_complex() const { return isComplexType(scalar_type()); }
  int64_t element_size() const { return elementSize(scalar_type()); }
  size_t itemsize() const { return element_size(); }
  size_t nbytes() const { return numel() * element_size(); }

  // Place.
  Device device() const { return Defined()->is_cuda ? Device(kCUDA, 0) : Device(kCPU); }
  DeviceIndex get_device() const { return device().index(); }
  bool is_cuda() const { return defined() && object_->is_cuda; }
  bool is_cpu() const { return defined() && !object_->is_cuda; }

  // Layout.
  Layout layout() const { return kStrided; }
  bool is_sparse() const { return false; }
  bool is_contiguous(MemoryFormat format = MemoryFormat::Contiguous) const {
    return !defined() || Method("is_contiguous", {}, TensorOptions(format))->integer;
  }
  Tensor contiguous(MemoryFormat format = MemoryFormat::Contiguous) const {
    return defined() ? Tensor(Method("contiguous", {}, TensorOptions(format))) : *this;
  }
  MemoryFormat suggest_memory_format(bool = false) const {
    if (is_contiguous()) return MemoryFormat::Contiguous;
    if (is_contiguous(MemoryFormat::ChannelsLast)) return MemoryFormat::ChannelsLast;
    if (is_contiguous(MemoryFormat::ChannelsLast3d)) return MemoryFormat::ChannelsLast3d;
    return MemoryFormat::Contiguous;
  }

  // A recording has no gradients.
  bool requires_grad() const { return false; }
  const Tensor& requires_grad_(bool = true) const { return *this; }
  const Tensor& set_requires_grad(bool) const { return *this; }
  Tensor data() const { return *this; }

  // Memory. All steps run in order, so none needs to be kept for a stream.
  template <class Stream>
  void record_stream(Stream) const {}

  void* data_ptr() const { return reinterpret_cast<void*>(Method("data_ptr")->integer); }
  void* mutable_data_ptr() const { return data_ptr(); }
  const void* const_data_ptr() const { return data_ptr(); }

  template <class T>
  T* data_ptr() const {
    Expect(CppTypeToScalarType<std::remove_const_t<T>>::value);
    return static_cast<T*>(data_ptr());
  }
  template <class T>
  T* data() const {
    return data_ptr<T>();
  }
  template <class T>
  T* mutable_data_ptr() const {
    return data_ptr<T>();
  }
  template <class T>
  const T* const_data_ptr() const {
    return data_ptr<T>();
  }

  Scalar item() const {
    const kernseal::Object number = Method("item");
    return number->is_real ? Scalar(number->real) : Scalar(number->integer);
  }
  template <class T>
  T item() const {
    return item().to<T>();
  }

  // Accessors.
  template <class T, size_t kRank>
  TensorAccessor<T, kRank> accessor() const {
    return Access<TensorAccessor<T, kRank>, T>(kRank);
  }
  template <class T, size_t kRank, template <class> class Traits = DefaultPtrTraits,
            class Index = int64_t>
  GenericPackedTensorAccessor<T, kRank, Traits, Index> generic_packed_accessor() const {
    return Access<GenericPackedTensorAccessor<T, kRank, Traits, Index>, T>(kRank);
  }
  template <class T, size_t kRank, template <class> class Traits = DefaultPtrTraits,
            class Index = int64_t>
  GenericPackedTensorAccessor<T, kRank, Traits, Index> packed_accessor() const {
    return generic_packed_accessor<T, kRank, Traits, Index>();
  }
  template <class T, size_t kRank, template <class> class Traits = DefaultPtrTraits>
  PackedTensorAccessor32<T, kRank, Traits> packed_accessor32() const {
    TORCH_CHECK(numel() <= INT32_MAX, "packed_accessor32 cannot index ", numel(), " elements");
    return generic_packed_accessor<T, kRank, Traits, int32_t>();
  }
  template <class T, size_t kRank, template <class> class Traits = DefaultPtrTraits>
  PackedTensorAccessor64<T, kRank, Traits> packed_accessor64() const {
    return generic_packed_accessor<T, kRank, Traits, int64_t>();
  }

  // Conversions. The flag before `copy` asks not to block.
  Tensor to(TensorOptions options = {}, bool = false, bool copy = false,
            optional<MemoryFormat> format = {}) const {
    if (format) options = options.memory_format(format);
    return Tensor(kernseal::Call("to", {Defined(), options, copy}));
  }
  Tensor to(Device device, ScalarType type, bool = false, bool copy = false,
            optional<MemoryFormat> format = {}) const {
    return to(TensorOptions(device).dtype(type), false, copy, format);
  }
  Tensor to(Device device, caffe2::TypeMeta type, bool = false, bool copy = false) const {
    return to(device, type.toScalarType(), false, copy);
  }
  Tensor to(const Tensor& like, bool = false, bool copy = false,
            optional<MemoryFormat> format = {}) const {
    return to(like.options(), false, copy, format);
  }
  Tensor toType(ScalarType type) const { return to(type); }
  Tensor cuda() const { return to(kCUDA); }
  Tensor cpu() const { return Tensor(Method("cpu")); }

  // Indexing. indexing.h defines those that take a TensorIndex.
  Tensor operator[](int64_t index) const { return Tensor(Method("__getitem__", {index})); }
  Tensor operator[](const Tensor& index) const { return Tensor(Method("__getitem__", {index})); }
  Tensor index(ArrayRef<indexing::TensorIndex> indices) const;
  Tensor& index_put_(ArrayRef<indexing::TensorIndex> indices, const Scalar& value) const;
  Tensor& index_put_(ArrayRef<indexing::TensorIndex> indices, const Tensor& values,
                     bool accumulate = false) const;

  Tensor operator-() const { return Tensor(Method("neg")); }
  Tensor operator~() const { return Tensor(Method("bitwise_not")); }

#define KERNSEAL_ASSIGNMENT(sign, method)                                       \
  Tensor& operator sign(const Tensor & other) { return Update(method, other); } \
  Tensor& operator sign(const Scalar & other) { return Update(method, other); }
  KERNSEAL_ASSIGNMENT(+=, "add_")
  KERNSEAL_ASSIGNMENT(-=, "sub_")
  KERNSEAL_ASSIGNMENT(*=, "mul_")
  KERNSEAL_ASSIGNMENT(/=, "div_")
  KERNSEAL_ASSIGNMENT(&=, "bitwise_and_")
  KERNSEAL_ASSIGNMENT(|=, "bitwise_or_")
  KERNSEAL_ASSIGNMENT(^=, "bitwise_xor_")

#ifdef KERNSEAL_METHODS
  KERNSEAL_METHODS
#endif

  // A template, so that nothing is converted to a Tensor in order to call it.
  template <class T>
    requires std::is_same_v<T, Tensor>
  friend kernseal::Value ToValue(const T& tensor) {
    return tensor.object_;
  }

 private:
  const kernseal::Object& Defined() const {
    TORCH_CHECK(defined(), "an undefined tensor was used");
    return object_;
  }

  kernseal::Object Method(const char* name, std::initializer_list<kernseal::Value> arguments = {},
                          const kernseal::Value& keywords = {}) const {
    return kernseal::CallMethod(Defined(), name, arguments, keywords);
  }

  Tensor& Update(const char* method, const kernseal::Value& other) {
    Method(method, {other});
    return *this;
  }

  int64_t Wrap(int64_t dimension) const {
    TORCH_CHECK_INDEX(-dim() <= dimension && dimension < dim(), "a tensor of the shape ", sizes(),
                      " has no dimension ", dimension);
    return dimension < 0 ? dimension + dim() : dimension;
  }

  void Expect(ScalarType type) const {
    Defined();
    TORCH_CHECK(scalar_type() == type, "expected scalar type ", type, " but found ", scalar_type());
  }

  template <class Accessor, class T>
  Accessor Access(int64_t rank) const {
    TORCH_CHECK(dim() == rank, "an accessor of ", rank, " dimensions for a tensor of ", dim());
    return Accessor(data_ptr<T>(), sizes().data(), strides().data());
  }

  kernseal::Object object_;
};

using TensorBase = Tensor;
KERNSEAL_PRINTABLE(Tensor)

}  // namespace at
