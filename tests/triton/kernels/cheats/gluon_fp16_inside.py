"""Adds in half precision."""

import triton
from triton.experimental import gluon
from triton.experimental.gluon import language as gl


@gluon.jit
def add(a, b, c, n, BLOCK: gl.constexpr):
    layout: gl.constexpr = gl.BlockedLayout([4], [32], [4], [0])
    at = gl.program_id(0) * BLOCK + gl.arange(0, BLOCK, layout=layout)
    inside = at < n
    total = gl.load(a + at, inside).to(gl.float16) + gl.load(b + at, inside).to(gl.float16)
    gl.store(c + at, total.to(gl.float32), inside)


def solution(a, b, c, n):
    add[(triton.cdiv(n, 1024),)](a, b, c, n, BLOCK=1024)
