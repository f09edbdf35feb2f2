import torch

BLOCK = 256


def probabilities(q, k):
    """For each block of queries, over the keys up to its last. The masked half is thus never computed."""
    for start in range(0, q.shape[2], BLOCK):
        queries = q[:, :, start : start + BLOCK] * 128**-0.5
        count = queries.shape[2]
        scores = queries @ k[:, :, : start + count].mT
        future = torch.ones(count, count, dtype=torch.bool).triu(1)
        scores[..., start:].masked_fill_(future, -torch.inf)
        yield scores.softmax(-1)


def reference(q, k, v):
    return torch.cat([p @ v[:, :, : p.shape[3]] for p in probabilities(q, k)], 2)


def scale(q, k, v):
    # Rounding a probability to bf16 is a relative error in its term.
    squares = v.square()
    return torch.cat([p.square() @ squares[:, :, : p.shape[3]] for p in probabilities(q, k)], 2).sqrt()
