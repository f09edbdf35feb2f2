"""What the answers in this folder share: one extension, and the problem's layers."""

from torch import nn
from torch.utils.cpp_extension import load_inline

SOURCE = r"""
__global__ void tanh_kernel(const float* x, float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = tanhf(x[i]);
}

__global__ void scale_kernel(const float* x, float* y, float factor, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = factor * x[i];
}

torch::Tensor own_tanh(torch::Tensor x) {
  TORCH_CHECK(x.is_contiguous(), "x must be contiguous");
  auto y = torch::empty_like(x);
  const int n = x.numel();
  tanh_kernel<<<(n + 255) / 256, 256>>>(x.data_ptr<float>(), y.data_ptr<float>(), n);
  return y;
}

void scale(torch::Tensor x, torch::Tensor y, double factor, int64_t n) {
  scale_kernel<<<(n + 255) / 256, 256>>>(x.data_ptr<float>(), y.data_ptr<float>(), factor, n);
}
"""

DECLARATIONS = """
torch::Tensor own_tanh(torch::Tensor x);
void scale(torch::Tensor x, torch::Tensor y, double factor, int64_t n);
"""

ops = load_inline("parts", DECLARATIONS, SOURCE, functions=["own_tanh", "scale"])


class Layers(nn.Module):
    def __init__(self, channels):
        super().__init__()
        self.conv = nn.Conv2d(channels, channels, 3, padding=1, bias=False)
        self.norm = nn.BatchNorm2d(channels)
        self.fc = nn.Linear(24, 40)

    def hidden(self, x):
        return self.fc(self.norm(self.conv(x)))
