"""What kernels use of PyTorch: dispatch, accessors, narrow floats, atomics, streams and guards."""

import torch
from torch.utils.cpp_extension import load_inline

products = r"""
#include <ATen/AccumulateType.h>
#include <ATen/cuda/CUDAContext.h>
#include <ATen/native/cuda/KernelUtils.cuh>
#include <c10/cuda/CUDAGuard.h>
#include <cudnn.h>

template <class T>
using Matrix = torch::PackedTensorAccessor32<T, 2, torch::RestrictPtrTraits>;

// A block for each result, and a thread for each of its terms.
template <class T>
__global__ void add_terms(const Matrix<T> x, const Matrix<T> weight, Matrix<T> y) {
  at::acc_type<T, true> term = x[blockIdx.x][threadIdx.x] * weight[blockIdx.y][threadIdx.x];
  gpuAtomicAdd(&y[blockIdx.x][blockIdx.y], term);
}

torch::Tensor product(torch::Tensor x, const torch::Tensor& weight) {
  const at::cuda::OptionalCUDAGuard guard(device_of(x));
  TORCH_CHECK(x.is_cuda() && x.type().is_cuda() && x.device() == weight.device())
  TORCH_CHECK(at::cuda::getCurrentDeviceProperties()->multiProcessorCount > 0);
  TORCH_CHECK_EQ(x.size(-1), weight.size(1));

  auto y = torch::zeros({x.size(0), weight.size(0)}, x.options());
  const dim3 grid(y.size(0), y.size(1));
  AT_DISPATCH_FLOATING_TYPES_AND2(at::kHalf, at::kBFloat16, x.scalar_type(), "product", ([&] {
    add_terms<scalar_t><<<grid, x.size(1), 0, at::cuda::getCurrentCUDAStream()>>>(
        x.packed_accessor32<scalar_t, 2, torch::RestrictPtrTraits>(),
        weight.packed_accessor32<scalar_t, 2, torch::RestrictPtrTraits>(),
        y.packed_accessor32<scalar_t, 2, torch::RestrictPtrTraits>());
  }));
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return y;
}
"""

# It includes nothing, and relies on what PyTorch's headers bring.
epilogues = r"""
#include <ATen/cuda/Atomic.cuh>

__global__ void count(at::Half* halves, at::BFloat16* brains) {
  atomicAdd(&halves[1], at::Half(0.5f));
  gpuAtomicMax(&brains[0], at::BFloat16(threadIdx.x) * 2 + 0.5f);
}

// Each factor is 1 only if the narrow types work.
__global__ void finish(float* y, const float* bias, const at::Half* halves,
                       const at::BFloat16* brains) {
  float one = __half2float(halves[1]) / 4 + halves[0];
  one *= brains[0] / 14.5f;
  one *= std::numeric_limits<at::Half>::max() == 65504;
  one *= at::Half(1.0f + 1.0f / 2048) == 1 && at::Half(1e-7f) == 0x1p-23f;

  float& value = y[blockIdx.x * blockDim.x + threadIdx.x];
  value = std::max(value + bias[threadIdx.x], 0.0f) * one;
}

void bias_relu(torch::Tensor& y, torch::Tensor bias) {
  std::vector<int64_t> shape = y.sizes().vec();
  if (std::accumulate(shape.begin(), shape.end(), 0) == 0) throw std::runtime_error("empty");

  auto halves = torch::zeros({2}, y.options().dtype(torch::kFloat16));
  auto brains = torch::zeros(2, torch::dtype(torch::kBFloat16).device(torch::kCUDA));
  count<<<1, 8>>>(halves.data_ptr<at::Half>(), brains.data_ptr<at::BFloat16>());
  finish<<<shape[0], shape[1]>>>(y.data_ptr<float>(), bias.data_ptr<float>(),
                                 halves.data_ptr<at::Half>(), brains.data_ptr<at::BFloat16>());
}
"""

first = load_inline(
    "first",
    "torch::Tensor product(torch::Tensor, const torch::Tensor&);",
    products,
    functions="product",
    extra_cflags=[""],
)
second = load_inline(
    name="second",
    cpp_sources=["void bias_relu(torch::Tensor&, torch::Tensor);"],
    cuda_sources=[epilogues],
    functions={"bias_relu": "In place."},
)
assert second.bias_relu.__doc__ == "In place."


class ModelNew(torch.nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.fc = torch.nn.Linear(inputs, outputs)

    def forward(self, x):
        y = first.product(x, self.fc.weight)
        second.bias_relu(y, self.fc.bias)
        return y
