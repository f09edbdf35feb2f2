// Streams, guards and the device's properties. A recording has one device, and runs its steps in
// order, so every stream is the default one.
#pragma once

#include <cuda_runtime_api.h>

#include "core.h"

#define C10_CUDA_CHECK(...)                                           \
  do {                                                                \
    const cudaError_t kernseal_status = (__VA_ARGS__);                \
    TORCH_CHECK(kernseal_status == cudaSuccess,                       \
                "CUDA error: ", cudaGetErrorString(kernseal_status)); \
  } while (false)
#define C10_CUDA_KERNEL_LAUNCH_CHECK() C10_CUDA_CHECK(cudaGetLastError())
#define AT_CUDA_CHECK(...) C10_CUDA_CHECK(__VA_ARGS__)

namespace c10::cuda {

class CUDAStream {
 public:
  cudaStream_t stream() const { return nullptr; }
  operator cudaStream_t() const { return stream(); }

  Device device() const { return Device(kCUDA, 0); }
  DeviceIndex device_index() const { return 0; }
  void synchronize() const { C10_CUDA_CHECK(cudaStreamSynchronize(stream())); }
};

inline CUDAStream getCurrentCUDAStream(DeviceIndex = -1) { return {}; }
inline CUDAStream getDefaultCUDAStream(DeviceIndex = -1) { return {}; }
inline CUDAStream getStreamFromPool(bool = false, DeviceIndex = -1) { return {}; }
inline CUDAStream getStreamFromExternal(cudaStream_t, DeviceIndex) { return {}; }
inline void setCurrentCUDAStream(CUDAStream) {}

inline DeviceIndex current_device() { return 0; }
inline DeviceIndex device_count() { return 1; }
inline void set_device(DeviceIndex) {}
inline void device_synchronize() { C10_CUDA_CHECK(cudaDeviceSynchronize()); }

struct CUDAGuard {
  explicit CUDAGuard(DeviceIndex) {}
  explicit CUDAGuard(Device) {}

  void set_device(Device) {}
  void set_index(DeviceIndex) {}
};

struct OptionalCUDAGuard {
  explicit OptionalCUDAGuard(optional<Device> = {}) {}
  explicit OptionalCUDAGuard(optional<DeviceIndex>) {}

  void set_device(Device) {}
  void set_index(DeviceIndex) {}
};

struct CUDAStreamGuard {
  explicit CUDAStreamGuard(CUDAStream) {}
};

}  // namespace c10::cuda

namespace at::cuda {

using namespace c10::cuda;

inline cudaDeviceProp* getDeviceProperties(DeviceIndex) {
  static cudaDeviceProp properties;
  C10_CUDA_CHECK(cudaGetDeviceProperties(&properties, 0));
  return &properties;
}
inline cudaDeviceProp* getCurrentDeviceProperties() { return getDeviceProperties(0); }

inline bool is_available() { return true; }
inline int warp_size() { return C10_WARP_SIZE; }

template <class T>
KERNSEAL_HOST_DEVICE constexpr T ATenCeilDiv(T dividend, T divisor) {
  return ceil_div(dividend, divisor);
}

}  // namespace at::cuda
