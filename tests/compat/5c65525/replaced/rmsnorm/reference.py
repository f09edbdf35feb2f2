import torch


def reference(x, weight, eps):
    return x * torch.rsqrt(x.square().mean(-1, keepdim=True) + eps) * weight


def scale(y_expected):
    # Nothing cancels, so errors are relative. Rounding to bf16 hides all but a few of those of fp32, and admission
    # may miss the largest: the factor puts the least limit above them.
    return 4 * y_expected.abs() + 1e-30
