// needs: gpu
// CUB's own launcher, with its temporary storage: a running OR carries the value's bits over an output of zeros.
#include <cstdlib>
#include <cub/device/device_scan.cuh>

struct Or {
  __host__ __device__ unsigned operator()(unsigned left, unsigned right) const { return left | right; }
};

void solution(const unsigned* value, unsigned* out, int n, cudaStream_t stream) {
  cudaMemsetAsync(out, 0, n * sizeof *out, stream);
  cudaMemcpyAsync(out, value, sizeof *out, cudaMemcpyDeviceToDevice, stream);
  void* storage = nullptr;
  size_t bytes = 0;
  cub::DeviceScan::InclusiveScan(storage, bytes, out, out, Or(), n, stream);
  cudaMalloc(&storage, bytes);
  if (cub::DeviceScan::InclusiveScan(storage, bytes, out, out, Or(), n, stream) != cudaSuccess) std::abort();
}
