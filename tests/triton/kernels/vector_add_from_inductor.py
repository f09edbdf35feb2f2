# In the form that torch.compile prints, with dynamic shapes.
import torch
from torch._C import _cuda_getCurrentRawStream as get_raw_stream
from torch._inductor.async_compile import AsyncCompile
from torch._inductor.select_algorithm import extern_kernels  # noqa: F401

assert_size_stride = torch._C._dynamo.guards.assert_size_stride
empty_strided_cuda = torch._C._dynamo.guards._empty_strided_cuda
reinterpret_tensor = torch._C._dynamo.guards._reinterpret_tensor
alloc_from_pool = torch.ops.inductor._alloc_from_pool
async_compile = AsyncCompile()

SOURCE = """
import triton
import triton.language as tl
from torch._inductor.runtime import triton_helpers, triton_heuristics
from torch._inductor.runtime.hints import DeviceProperties
triton_helpers.set_driver_to_gpu()

@triton_heuristics.pointwise(
    size_hints={'x': 1048576},
    filename=__file__,
    triton_meta={
        'signature': {'left': '*fp32', 'right': '*fp32', 'total': '*fp32', 'xnumel': 'i32',
                      'XBLOCK': 'constexpr'},
        'device': DeviceProperties(type='cuda', index=0, multi_processor_count=132, cc=90),
        'constants': {},
        'configs': [{(0,): [['tt.divisibility', 16]], (1,): [['tt.divisibility', 16]]}],
    },
    inductor_meta={'grid_type': 'Grid1D', 'autotune_hints': set(), 'autotune_pointwise': True},
    min_elem_per_thread=0,
)
@triton.jit
def triton_poi_fused_add_0(left, right, total, xnumel, XBLOCK: tl.constexpr):
    at = tl.program_id(0) * XBLOCK + tl.arange(0, XBLOCK)[:]
    value = tl.load(left + at, at < xnumel) + tl.load(right + at, at < xnumel)
    tl.store(total + at, triton_helpers.maximum(value, value), at < xnumel)
"""
triton_poi_fused_add_0 = async_compile.triton("triton_poi_fused_add_0", SOURCE, device_str="cuda")
async_compile.wait(globals())


def solution(a, b, n):
    assert_size_stride(a, (n,), (1,))
    with torch.cuda._DeviceGuard(0):
        torch.cuda.set_device(0)
        total = empty_strided_cuda((1, n), (n, 1), torch.float32)
        triton_poi_fused_add_0.run(a, b, total, n, stream=get_raw_stream(0))
    return reinterpret_tensor(total, (n,), (1,), 0)
