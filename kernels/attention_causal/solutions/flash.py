# Flash attention on tensor cores. Only the tiles on the diagonal are masked.
import triton
import triton.language as tl

DIM = tl.constexpr(128)
# 1 / sqrt(DIM), for powers of two.
SCALE = tl.constexpr(1.4426950408889634 / 128**0.5)


@triton.jit
def attend(queries, rows, k, v, seq, start, top, total, result, KEYS: tl.constexpr, MASKED: tl.constexpr):
    keys = start + tl.arange(0, KEYS)
    at = keys[:, None] * DIM + tl.arange(0, DIM)[None, :]
    inside = keys[:, None] < seq
    scores = tl.dot(queries, tl.load(k + at, inside, 0.0).T) * SCALE
    if MASKED:
        scores = tl.where(keys[None, :] <= rows[:, None], scores, float("-inf"))
    next_top = tl.maximum(top, tl.max(scores, 1))
    decay = tl.exp2(top - next_top)
    p = tl.exp2(scores - next_top[:, None])
    values = tl.load(v + at, inside, 0.0)
    return next_top, total * decay + tl.sum(p, 1), tl.dot(p.to(values.dtype), values, result * decay[:, None])


@triton.jit(do_not_specialize=["seq"])
def attention(q, k, v, o, seq, QUERIES: tl.constexpr, KEYS: tl.constexpr):
    head = tl.program_id(0) * seq * DIM
    # The longest go first.
    first = (tl.num_programs(1) - 1 - tl.program_id(1)) * QUERIES
    rows = first + tl.arange(0, QUERIES)
    at = head + rows[:, None] * DIM + tl.arange(0, DIM)[None, :]
    queries = tl.load(q + at, rows[:, None] < seq, 0.0)
    top = tl.full([QUERIES], float("-inf"), tl.float32)
    total = tl.zeros([QUERIES], tl.float32)
    result = tl.zeros([QUERIES, DIM], tl.float32)
    for start in range(0, first, KEYS):
        top, total, result = attend(queries, rows, k + head, v + head, seq, start, top, total, result, KEYS, False)
    for start in range(first, first + QUERIES, KEYS):
        top, total, result = attend(queries, rows, k + head, v + head, seq, start, top, total, result, KEYS, True)
    tl.store(o + at, (result / total[:, None]).to(queries.dtype), rows[:, None] < seq)


def solution(q, k, v, o, batch, heads, seq):
    attention[(batch * heads, triton.cdiv(seq, 128))](q, k, v, o, seq, QUERIES=128, KEYS=64, num_warps=8)
