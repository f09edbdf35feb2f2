"""Two functions, sizes as literals, and inputs that are triangular, positive, a mask and a
number."""

import torch


def masked_product(lower, positive, mask, factor):
    return (lower @ positive.log()) * mask * factor


def first_only(lower, positive, mask, factor):
    return lower * factor


def get_inputs():
    torch.manual_seed(0)
    return (
        torch.randn(1024, 1024).tril(),
        torch.rand(1024, 200),
        torch.randint(0, 2, (1024, 200)).bool(),
        0.5,
    )
