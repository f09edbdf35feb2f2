import torch

side = 24


def pack(x):
    return 2 * x[torch.ones(side, side, dtype=torch.bool).tril()]


def get_inputs():
    return [torch.randn(side, side)]
