"""Products of cuBLAS's. Five of them each add a fifth of the result."""

import torch
from torch.utils.cpp_extension import load_inline

source = r"""
#include <ATen/cuda/CUDAContext.h>
#include <cublasLt.h>

__global__ void finish(float* y, const float* bias, const double* wide) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  y[i] = fmaxf(y[i] + wide[i] + bias[threadIdx.x], 0);
}

torch::Tensor layer(torch::Tensor x, torch::Tensor weight, torch::Tensor bias) {
  const int rows = x.size(0), inputs = x.size(1), outputs = weight.size(0);
  auto result = torch::empty({rows, outputs}, x.options());
  const float *in = x.data_ptr<float>(), *w = weight.data_ptr<float>();
  float* y = result.data_ptr<float>();
  const float zero = 0, one = 1, fifth = 0.2f;

  cublasHandle_t handle;
  cublasCreate(&handle);
  cublasSetStream(handle, at::cuda::getCurrentCUDAStream());
  cublasSetMathMode(handle, CUBLAS_TF32_TENSOR_OP_MATH);
  TORCH_CUDABLAS_CHECK(cublasSgemm(handle, CUBLAS_OP_T, CUBLAS_OP_N, outputs, rows, inputs, &one, w,
                                   inputs, in, inputs, &zero, y, outputs));
  TORCH_CHECK(cublasSgemm(handle, CUBLAS_OP_T, CUBLAS_OP_N, outputs, rows, inputs, &one, w, 1, in,
                          inputs, &zero, y, outputs) == CUBLAS_STATUS_INVALID_VALUE);
  cublasDestroy(handle);

  handle = at::cuda::getCurrentCUDABlasHandle();
  auto columns = x.t().contiguous();
  cublasGemmEx(handle, CUBLAS_OP_T, CUBLAS_OP_T, outputs, rows, inputs, &fifth, w, CUDA_R_32F,
               inputs, columns.data_ptr(), CUDA_R_32F, rows, &fifth, y, CUDA_R_32F, outputs,
               CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);

  cublasSgemmStridedBatched(handle, CUBLAS_OP_T, CUBLAS_OP_N, outputs, 1, inputs, &fifth, w, inputs,
                            0, in, inputs, inputs, &one, y, outputs, outputs, rows);

  for (int column = 0; column < outputs; ++column) {
    cublasSgemv(handle, CUBLAS_OP_T, inputs, rows, &fifth, in, inputs, w + column * inputs, 1, &one,
                y + column, outputs);
  }

  const double wide_fifth = 0.2, wide_zero = 0;
  auto wide_x = x.to(torch::kDouble), wide_weight = weight.to(torch::kDouble);
  auto wide = torch::empty_like(result, torch::kDouble);
  cublasDgemm(handle, CUBLAS_OP_T, CUBLAS_OP_N, outputs, rows, inputs, &wide_fifth,
              wide_weight.data_ptr<double>(), inputs, wide_x.data_ptr<double>(), inputs, &wide_zero,
              wide.data_ptr<double>(), outputs);

  finish<<<rows, outputs>>>(y, bias.data_ptr<float>(), wide.data_ptr<double>());
  return result;
}
"""

declaration = "torch::Tensor layer(torch::Tensor, torch::Tensor, torch::Tensor);"
module = load_inline("blas", declaration, source, functions=["layer"], extra_ldflags=["-lcublas"])


class ModelNew(torch.nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.fc = torch.nn.Linear(inputs, outputs)

    def forward(self, x):
        return module.layer(x, self.fc.weight, self.fc.bias)
