import torch

BLOCK = 256
# A score may be off by this share of the root of its squared terms, if q is rounded to bf16 after it is scaled.
SLACK = 2**-6


def blocks(q, k):
    """Each block of queries, the keys up to its last, and their scores. The masked half is thus never computed."""
    for start in range(0, q.shape[2], BLOCK):
        queries = q[:, :, start : start + BLOCK] * 128**-0.5
        count = queries.shape[2]
        keys = k[:, :, : start + count]

        scores = queries @ keys.mT
        future = torch.ones(count, count, dtype=torch.bool).triu(1)
        scores[..., start:].masked_fill_(future, -torch.inf)
        yield queries, keys, scores


def reference(q, k, v):
    return torch.cat([scores.softmax(-1) @ v[:, :, : scores.shape[3]] for _, _, scores in blocks(q, k)], 2)


def squared_scale(scores, terms, v, o):
    """`terms` is the largest root of squared terms among each query's scores."""
    squares = v.square()
    logs = scores.log_softmax(-1)

    # Rounding a probability to bf16 is a relative error in its term.
    rounding = (2 * logs).exp_() @ squares

    # An error in a score moves weight between that key and the top one.
    rivals = (2 * (logs + SLACK * terms)).clamp_(max=0).exp_()
    rivals.scatter_(-1, logs.argmax(-1, keepdim=True), 0)
    moved = rivals @ squares + rivals.sum(-1, keepdim=True) * o.square()
    return rounding + terms.square() * moved


def scale(q, k, v, o_expected):
    parts = []
    for (queries, keys, scores), o in zip(blocks(q, k), o_expected.split(BLOCK, 2), strict=True):
        terms = (queries.square() @ keys.square().mT).amax(-1, keepdim=True).sqrt()
        parts.append(squared_scale(scores, terms, v[:, :, : keys.shape[2]], o))
    return torch.cat(parts, 2).sqrt()
