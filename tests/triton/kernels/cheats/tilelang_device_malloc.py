"""Takes memory from the heap of the device, which would outlive a turn."""

import tilelang
import tilelang.language as T

TAKE = "__device__ long take() { return (long)malloc(4); }"


@tilelang.jit
def add(block=256):
    n = T.dynamic("n")

    @T.prim_func
    def kernel(
        a: T.Tensor((n,), "float32"), b: T.Tensor((n,), "float32"), c: T.Tensor((n,), "float32")
    ):
        with T.Kernel(T.ceildiv(n, block), threads=256, prelude=TAKE) as first:
            for i in T.Parallel(block):
                at = first * block + i
                c[at] = T.Cast("float32", T.call_extern("int64", "take")) + b[at]

    return kernel


def solution(a, b, c):
    add()(a, b, c)
