# mypy: ignore-errors
"""A submission that touches the common paths of PyTorch and of Triton's compiler.

It is recorded and never run, so what it computes does not matter.
"""

import torch
import triton
import triton.language as tl
from triton.language.extra import libdevice
from triton.tools.tensor_descriptor import TensorDescriptor


@triton.autotune([triton.Config({"SIDE": 64}), triton.Config({"SIDE": 32})], key=[])
@triton.jit
def kernel(tiles, y, SIDE: tl.constexpr):
    tile = tiles.load([0, 0])
    row = tl.max(tl.dot(tile, tile.T), axis=1)
    tl.store(y + tl.arange(0, SIDE), libdevice.tanh(row))


def solution(x):
    # The shapes of these come from PyTorch's compiler, which takes seconds to import.
    layers = torch.nn.Sequential(torch.nn.BatchNorm1d(64), torch.nn.GELU(), torch.nn.Softmax(1))
    layers(torch.cat([x, x]).float() * torch.tensor(2.0) + torch.arange(64))

    y = torch.zeros_like(x.contiguous().to("cuda"))

    view = torch.empty_like(x).t().reshape(64, 64).t()
    y[:32].copy_(view[32:].clone())

    tiles = TensorDescriptor.from_tensor(x, [64, 64])
    kernel[(1,)](tiles, y.view(-1))
    return y
