"""The example of each Python language that a prompt shows. Each defines `negate(x)`."""

_LOAD_INLINE = '''\
import torch
from torch.utils.cpp_extension import load_inline

cuda_source = r"""
#include <torch/extension.h>

__global__ void negate_kernel(const float* x, float* y, int64_t n) {
  const int64_t i = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i < n) y[i] = -x[i];
}

torch::Tensor negate(torch::Tensor x) {
  x = x.contiguous();
  auto y = torch::empty_like(x);
  const int64_t n = x.numel();
  negate_kernel<<<(n + 255) / 256, 256>>>(x.data_ptr<float>(), y.data_ptr<float>(), n);
  return y;
}
"""

negate = load_inline(
    name="negate_extension",
    cpp_sources="torch::Tensor negate(torch::Tensor x);",
    cuda_sources=cuda_source,
    functions=["negate"],
).negate
'''

_TRITON = """\
import torch
import triton
import triton.language as tl


@triton.jit
def negate_kernel(x, y, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = at < n
    tl.store(y + at, -tl.load(x + at, mask=inside), mask=inside)


def negate(x):
    x = x.contiguous()
    y = torch.empty_like(x)
    negate_kernel[(triton.cdiv(x.numel(), 1024),)](x, y, x.numel(), BLOCK=1024)
    return y
"""

_GLUON = """\
import torch
import triton
from triton.experimental import gluon
from triton.experimental.gluon import language as gl


@gluon.jit
def negate_kernel(x, y, n, BLOCK: gl.constexpr):
    layout: gl.constexpr = gl.BlockedLayout([4], [32], [4], [0])
    at = gl.program_id(0) * BLOCK + gl.arange(0, BLOCK, layout=layout)
    inside = at < n
    gl.store(y + at, -gl.load(x + at, mask=inside), mask=inside)


def negate(x):
    x = x.contiguous()
    y = torch.empty_like(x)
    negate_kernel[(triton.cdiv(x.numel(), 1024),)](x, y, x.numel(), BLOCK=1024, num_warps=4)
    return y
"""

_TILELANG = """\
import tilelang
import tilelang.language as T


@tilelang.jit(out_idx=[1])
def negate_kernel(block=256):
    n = T.dynamic("n")

    @T.prim_func
    def kernel(x: T.Tensor((n,), "float32"), y: T.Tensor((n,), "float32")):
        with T.Kernel(T.ceildiv(n, block), threads=block) as first:
            for i in T.Parallel(block):
                y[first * block + i] = -x[first * block + i]

    return kernel


def negate(x):
    return negate_kernel()(x.contiguous().view(-1)).view(x.shape)
"""

EXAMPLES = {"load_inline": _LOAD_INLINE, "triton": _TRITON, "gluon": _GLUON, "tilelang": _TILELANG}
