import tilelang
import tilelang.language as T


@tilelang.autotune(configs=[{"block": 256}, {"block": 1024}])
@tilelang.jit
def add(block=256):
    n = T.dynamic("n")

    @T.prim_func
    def kernel(
        a: T.Tensor((n,), "float32"), b: T.Tensor((n,), "float32"), c: T.Tensor((n,), "float32")
    ):
        with T.Kernel(T.ceildiv(n, block), threads=256) as first:
            for i in T.Parallel(block):
                c[first * block + i] = a[first * block + i] + b[first * block + i]

    return kernel


def solution(a, b, c):
    add()(a, b, c)
