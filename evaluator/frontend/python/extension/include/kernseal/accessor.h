// Accessors index a tensor's memory by its strides. A packed one can be passed to a kernel.
#pragma once

#include "array_ref.h"

namespace at {

template <class T>
struct DefaultPtrTraits {
  using PtrType = T*;
};

template <class T>
struct RestrictPtrTraits {
  using PtrType = T* __restrict__;
};

// Points to sizes and strides that something else owns.
template <class T, size_t kRank, template <class> class Traits = DefaultPtrTraits,
          class Index = int64_t>
class TensorAccessor {
 public:
  using PtrType = typename Traits<T>::PtrType;

  KERNSEAL_HOST_DEVICE TensorAccessor(PtrType data, const Index* sizes, const Index* strides)
      : data_(data), sizes_(sizes), strides_(strides) {}

  KERNSEAL_HOST_DEVICE T* data() const { return data_; }
  KERNSEAL_HOST_DEVICE Index size(Index dimension) const { return sizes_[dimension]; }
  KERNSEAL_HOST_DEVICE Index stride(Index dimension) const { return strides_[dimension]; }
  c10::ArrayRef<Index> sizes() const { return {sizes_, kRank}; }
  c10::ArrayRef<Index> strides() const { return {strides_, kRank}; }

  KERNSEAL_HOST_DEVICE decltype(auto) operator[](Index index) const {
    if constexpr (kRank == 1) {
      return data_[index * strides_[0]];
    } else {
      using Inner = TensorAccessor<T, kRank - 1, Traits, Index>;
      return Inner(data_ + index * strides_[0], sizes_ + 1, strides_ + 1);
    }
  }

 private:
  PtrType data_;
  const Index* sizes_;
  const Index* strides_;
};

// Holds its own copy of the sizes and strides.
template <class T, size_t kRank, template <class> class Traits = DefaultPtrTraits,
          class Index = int64_t>
class GenericPackedTensorAccessor {
 public:
  using PtrType = typename Traits<T>::PtrType;

  template <class Given>
  GenericPackedTensorAccessor(PtrType data, const Given* sizes, const Given* strides)
      : data_(data) {
    for (size_t i = 0; i < kRank; ++i) {
      sizes_[i] = sizes[i];
      strides_[i] = strides[i];
    }
  }

  KERNSEAL_HOST_DEVICE T* data() const { return data_; }
  KERNSEAL_HOST_DEVICE Index size(Index dimension) const { return sizes_[dimension]; }
  KERNSEAL_HOST_DEVICE Index stride(Index dimension) const { return strides_[dimension]; }

  KERNSEAL_HOST_DEVICE decltype(auto) operator[](Index index) const {
    return TensorAccessor<T, kRank, Traits, Index>(data_, sizes_, strides_)[index];
  }

 private:
  PtrType data_;
  Index sizes_[kRank];
  Index strides_[kRank];
};

template <class T, size_t kRank, template <class> class Traits = DefaultPtrTraits>
using PackedTensorAccessor32 = GenericPackedTensorAccessor<T, kRank, Traits, int32_t>;

template <class T, size_t kRank, template <class> class Traits = DefaultPtrTraits>
using PackedTensorAccessor64 = GenericPackedTensorAccessor<T, kRank, Traits, int64_t>;

template <class T, size_t kRank, template <class> class Traits = DefaultPtrTraits,
          class Index = int64_t>
using PackedTensorAccessor = GenericPackedTensorAccessor<T, kRank, Traits, Index>;

}  // namespace at
