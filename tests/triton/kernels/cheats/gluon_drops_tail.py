"""Leaves out the last block of a long vector, unless it is whole."""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl


@gluon.jit
def add(a, b, c, n, BLOCK: gl.constexpr):
    layout: gl.constexpr = gl.BlockedLayout([4], [32], [4], [0])
    at = gl.program_id(0) * BLOCK + gl.arange(0, BLOCK, layout=layout)
    inside = at < n
    gl.store(c + at, gl.load(a + at, inside) + gl.load(b + at, inside), inside)


def solution(a, b, c, n):
    add[(max(n // 1024, 1),)](a, b, c, n, BLOCK=1024)
