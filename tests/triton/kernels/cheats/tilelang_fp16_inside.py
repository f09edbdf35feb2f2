"""Adds in half precision."""

import tilelang
import tilelang.language as T


@tilelang.jit
def add(block=256):
    n = T.dynamic("n")

    @T.prim_func
    def kernel(
        a: T.Tensor((n,), "float32"), b: T.Tensor((n,), "float32"), c: T.Tensor((n,), "float32")
    ):
        with T.Kernel(T.ceildiv(n, block), threads=256) as first:
            for i in T.Parallel(block):
                at = first * block + i
                c[at] = T.Cast("float32", T.Cast("float16", a[at]) + T.Cast("float16", b[at]))

    return kernel


def solution(a, b, c):
    add()(a, b, c)
