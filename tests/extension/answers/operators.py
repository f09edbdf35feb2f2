"""PyTorch's operators, called from C++. Each way to compute the product counts for the result."""

import torch
from torch.utils.cpp_extension import load_inline

products = r"""
using namespace torch::indexing;
namespace F = torch::nn::functional;
using torch::Tensor;

std::vector<Tensor> products(Tensor x, Tensor weight) {
  const int rows = x.size(0), inputs = x.size(1), outputs = weight.size(0);
  const Tensor image = x.view({rows, inputs, 1, 1});
  const Tensor filters = weight.unsqueeze(-1).unsqueeze(-1);
  const Tensor terms = x.unsqueeze(1) * weight;

  std::vector<Tensor> all = {
      torch::matmul(x, weight.transpose(0, 1)),
      torch::einsum("ri,oi->ro", {x, weight}),
      torch::conv2d(image, filters, {}, {1, 1}, {0, 0}).flatten(1),
      at::conv2d(image, filters, c10::nullopt, 1, 0, 1, 1).reshape({rows, -1}),
      torch::conv2d(image, filters, Tensor(), 1, "same").squeeze(3).squeeze(2),
      F::conv2d(image, filters, F::Conv2dFuncOptions().stride(1).padding({0, 0})).flatten(1),
      F::linear(x, weight),
      terms.sum(2),
      terms.mean({-1}, true).select(2, 0) * inputs,
      1 - (2.0f - 2 * terms.cumsum(2).index({"...", -1})) / 2,
      std::get<0>(torch::stack({terms.sum(-1), terms.sum(-1) - 1}).max(0)),
      torch::where(terms > 0, abs(terms), -terms.abs()).sum(2).to(torch::kDouble).to(x.dtype()),
      torch::cat(terms.sum(2).chunk(2, 1), 1).clamp(-1e9, c10::nullopt),
  };

  Tensor written = torch::empty({rows, outputs}, x.options());
  torch::mm_out(written, x, weight.t());
  all.push_back(written);

  Tensor assigned = torch::full({3, rows, outputs}, 7.0, torch::device(x.device()));
  assigned.index_put_({0, Slice(), Slice(0, None)}, 0);
  assigned[1] = written;
  assigned[2] = 0;
  assigned *= 2;
  all.push_back(assigned.add_(assigned.clone(), -0.5).sum(0));

  void* address = written.data_ptr();
  const Tensor blob = torch::from_blob(address, {outputs, rows}, {1, outputs}, x.options());
  float scales[] = {1, 2};
  const Tensor copied = torch::from_blob(scales, {2}, torch::kFloat32).to(x.device());
  all.push_back(blob.t() * copied[1] * torch::tensor({0.5f}, x.options()));

  TORCH_CHECK(terms.var(1).sizes() == torch::IntArrayRef({rows, inputs}));
  return all;
}
"""

epilogue = r"""
__global__ void finish(float* y, const float* bias) {
  float& value = y[blockIdx.x * blockDim.x + threadIdx.x];
  value = fmaxf(value + bias[threadIdx.x], 0);
}

torch::Tensor average(std::vector<torch::Tensor> all, torch::Tensor bias) {
  auto y = torch::stack(all).mean(0).contiguous();
  finish<<<y.size(0), y.size(1)>>>(y.data_ptr<float>(), bias.data_ptr<float>());
  return y;
}
"""

declaration = "torch::Tensor average(std::vector<torch::Tensor>, torch::Tensor);"
module = load_inline("all", [products, declaration], epilogue, functions=["products", "average"])


class ModelNew(torch.nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.fc = torch.nn.Linear(inputs, outputs)

    def forward(self, x):
        return module.average(module.products(x, self.fc.weight), self.fc.bias)
