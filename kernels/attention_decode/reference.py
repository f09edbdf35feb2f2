# A score may be off by this share of the root of its squared terms, if q is rounded to bf16 after it is scaled.
SLACK = 2**-6


def grouped(q, group):
    """The scaled queries, of shape [batch, kv_heads, group, 128]."""
    return q.unflatten(1, (-1, group)) * 128**-0.5


def reference(q, k, v, group):
    return ((grouped(q, group) @ k.mT).softmax(-1) @ v).flatten(1, 2)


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


def scale(q, k, v, o_expected, group):
    queries = grouped(q, group)
    terms = (queries.square() @ k.square().mT).amax(-1, keepdim=True).sqrt()
    return squared_scale(queries @ k.mT, terms, v, o_expected.view(queries.shape)).sqrt().flatten(1, 2)
