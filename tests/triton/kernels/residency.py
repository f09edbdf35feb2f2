"""Runs vector_add_evict_last.py, and first prints how many of 1,024 probes of its inputs hit L2.

The test replaces the value of HIT_CYCLES, under which a load counts as a hit.
"""

import triton
import triton.language as tl
import vector_add_evict_last

HIT_CYCLES = 0

# The store makes the second reading of the clock wait for the load.
TIMED_LOAD = tl.constexpr("""{
  .shared .b32 sink;
  .reg .b32 start, value;
  mov.u32 start, %clock;
  ld.global.cg.b32 value, [$1];
  st.volatile.shared.b32 [sink], value;
  mov.u32 $0, %clock;
  sub.u32 $0, $0, start;
}""")


@triton.jit
def probe(a, b, n, hit_cycles):
    hits = 0
    for i in range(1024):
        address = tl.where(i % 2 == 0, a, b) + n - 1 - i * (n // 1024 - 37)
        hits += (
            tl.inline_asm_elementwise(TIMED_LOAD, "=r,l", [address], tl.int32, False, 1)
            < hit_cycles
        )
    if tl.inline_asm_elementwise("mov.u32 $0, %tid.x;", "=r", [], tl.int32, True, 1) == 0:
        tl.device_print("hits", hits)


def solution(a, b, c, n):
    if n >= 1 << 20:
        probe[(1,)](a, b, n, HIT_CYCLES, num_warps=1)
    vector_add_evict_last.solution(a, b, c, n)
