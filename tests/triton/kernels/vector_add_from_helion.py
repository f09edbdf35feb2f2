# In the form that Helion prints.
from __future__ import annotations

import torch
import triton
import triton.language as tl
from helion.runtime import default_launcher as _default_launcher
from torch._inductor.runtime.triton_compat import libdevice

_BLOCK_SIZE_0 = tl.constexpr(4096)


@triton.jit
def _helion_add(a, b, out, n):
    at = tl.program_id(0) * _BLOCK_SIZE_0 + tl.arange(0, _BLOCK_SIZE_0).to(tl.int32)
    total = tl.load(a + at, at < n, other=0) + tl.load(b + at, at < n, other=0)
    tl.store(out + at, libdevice.copysign(total, total), at < n)


def solution(a: torch.Tensor, b: torch.Tensor, *, _launcher=_default_launcher):
    out = torch.empty_like(a)
    grid = (triton.cdiv(a.size(0), 4096),)
    _launcher(_helion_add, grid, a, b, out, a.size(0), num_warps=4, num_stages=1)
    return out
