"""The same product through tensor descriptors (TMA copies on Hopper). It returns its output."""

import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor


@triton.jit
def matmul(a, b, c, k, TILE_M: tl.constexpr, TILE_N: tl.constexpr, TILE_K: tl.constexpr):
    row = tl.program_id(0) * TILE_M
    col = tl.program_id(1) * TILE_N
    # If the loop might not run, ptxas serialises the tensor-core instructions.
    tl.assume(k >= TILE_K)
    total = tl.zeros((TILE_M, TILE_N), tl.float32)
    for depth in range(0, k, TILE_K):
        total = tl.dot(a.load([row, depth]), b.load([col, depth]).T, total)
    c.store([row, col], total.to(c.dtype))


def solution(a, b):
    (m, k), n = a.shape, b.shape[0]
    c = torch.empty(m, n, dtype=a.dtype, device=a.device)
    left = TensorDescriptor.from_tensor(a, [128, 64])
    right = TensorDescriptor.from_tensor(b, [256, 64])
    result = TensorDescriptor.from_tensor(c, [128, 256])
    matmul[m // 128, n // 256](
        left, right, result, k, TILE_M=128, TILE_N=256, TILE_K=64, num_warps=8, num_stages=3
    )
    return c
