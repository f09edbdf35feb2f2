import triton
import triton.language as tl

WIDEST = 8192


@triton.jit
def whole_row(x, y, cols, BLOCK: tl.constexpr):
    start = tl.program_id(0).to(tl.int64) * cols
    at = tl.arange(0, BLOCK)
    row = tl.load(x + start + at, at < cols, other=-float("inf"))
    weights = tl.exp(row - tl.max(row))
    tl.store(y + start + at, weights / tl.sum(weights), at < cols)


@triton.jit
def row_in_parts(x, y, cols, BLOCK: tl.constexpr):
    start = tl.program_id(0).to(tl.int64) * cols
    # Finite, so that a part that is all -inf adds zero and not NaN.
    top = -3.4028234663852886e38
    total = 0.0
    for first in range(0, cols, BLOCK):
        at = first + tl.arange(0, BLOCK)
        part = tl.load(x + start + at, at < cols, other=-float("inf"))
        new_top = tl.maximum(top, tl.max(part))
        total = total * tl.exp(top - new_top) + tl.sum(tl.exp(part - new_top))
        top = new_top
    for first in range(0, cols, BLOCK):
        at = first + tl.arange(0, BLOCK)
        part = tl.load(x + start + at, at < cols)
        tl.store(y + start + at, tl.exp(part - top) / total, at < cols)


def solution(x, y, rows, cols):
    if cols > WIDEST:
        row_in_parts[(rows,)](x, y, cols, BLOCK=2048, num_warps=8)
    else:
        block = max(1024, triton.next_power_of_2(cols))
        whole_row[(rows,)](x, y, cols, BLOCK=block, num_warps=min(16, block // 256))
