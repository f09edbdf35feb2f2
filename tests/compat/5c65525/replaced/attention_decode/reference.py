def probabilities(q, k, group):
    """Of shape [batch, kv_heads, group, seq]."""
    return (q.unflatten(1, (-1, group)) @ k.mT * 128**-0.5).softmax(-1)


def reference(q, k, v, group):
    return (probabilities(q, k, group) @ v).flatten(1, 2)


def scale(q, k, v, group):
    # Rounding a probability to bf16 is a relative error in its term.
    return (probabilities(q, k, group).square() @ v.square()).sqrt().flatten(1, 2)
