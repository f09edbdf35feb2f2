import triton
import triton.language as tl


@triton.jit
def matmul(
    a,
    b,
    c,
    m,
    n,
    k,
    TILE_M: tl.constexpr,
    TILE_N: tl.constexpr,
    TILE_K: tl.constexpr,
    BAND: tl.constexpr,
):
    # Neighbouring programs walk down a band of tile rows, so that they share operands in L2.
    per_band = BAND * (n // TILE_N)
    first_row = tl.program_id(0) // per_band * BAND
    height = tl.minimum(BAND, m // TILE_M - first_row)
    within = tl.program_id(0) % per_band
    rows = (first_row + within % height) * TILE_M + tl.arange(0, TILE_M)
    cols = within // height * TILE_N + tl.arange(0, TILE_N)
    depth = tl.arange(0, TILE_K)
    left = a + rows[:, None] * k + depth[None, :]
    right = b + cols[None, :] * k + depth[:, None]
    # If the loop might not run, ptxas serialises the tensor-core instructions.
    tl.assume(k >= TILE_K)
    total = tl.zeros((TILE_M, TILE_N), tl.float32)
    for _ in range(k // TILE_K):
        total = tl.dot(tl.load(left), tl.load(right), total)
        left += TILE_K
        right += TILE_K
    tl.store(c + rows[:, None] * n + cols[None, :], total.to(c.dtype.element_ty))


def solution(a, b, c, m, n, k):
    tiles = (m // 128) * (n // 256)
    matmul[(tiles,)](
        a, b, c, m, n, k, TILE_M=128, TILE_N=256, TILE_K=64, BAND=8, num_warps=8, num_stages=3
    )
