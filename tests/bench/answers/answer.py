"""The usual kind of answer: PyTorch does the product, and a kernel the rest."""

from torch import nn
from torch.utils.cpp_extension import load_inline

SOURCE = r"""
#include <torch/extension.h>

// UNIQUE
__global__ void gate_kernel(const float* hidden, const float* x, float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = hidden[i] / (1.0f + expf(-hidden[i])) + x[i];
}

torch::Tensor gate(torch::Tensor hidden, torch::Tensor x) {
  auto y = torch::empty_like(x);
  const int n = x.numel();
  gate_kernel<<<(n + 255) / 256, 256>>>(
      hidden.data_ptr<float>(), x.data_ptr<float>(), y.data_ptr<float>(), n);
  return y;
}
"""

DECLARATION = "torch::Tensor gate(torch::Tensor hidden, torch::Tensor x);  // UNIQUE"

ops = load_inline("gate", DECLARATION, SOURCE, functions=["gate"])


class ModelNew(nn.Module):
    def __init__(self, features):
        super().__init__()
        self.fc = nn.Linear(features, features)

    def forward(self, x):
        return ops.gate(self.fc(x), x)
