# On Hopper, TileLang makes this a product with TMA and WGMMA.
import functools

import tilelang
import tilelang.language as T

TILE, DEPTH = 128, 64


@functools.cache
def product():
    m, n, k = T.dynamic("m"), T.dynamic("n"), T.dynamic("k")

    @T.prim_func
    def kernel(
        a: T.Tensor((m, k), "bfloat16"),
        b: T.Tensor((n, k), "bfloat16"),
        c: T.Tensor((m, n), "bfloat16"),
    ):
        with T.Kernel(T.ceildiv(n, TILE), T.ceildiv(m, TILE), threads=128) as (column, row):
            left = T.alloc_shared((TILE, DEPTH), "bfloat16")
            right = T.alloc_shared((TILE, DEPTH), "bfloat16")
            total = T.alloc_fragment((TILE, TILE), "float32")

            T.clear(total)
            for step in T.Pipelined(T.ceildiv(k, DEPTH), num_stages=3):
                T.copy(a[row * TILE, step * DEPTH], left)
                T.copy(b[column * TILE, step * DEPTH], right)
                T.gemm(left, right, total, transpose_B=True)
            T.copy(total, c[row * TILE, column * TILE])

    return tilelang.compile(kernel, out_idx=[2], target="cuda")


def solution(a, b):
    return product()(a, b)
