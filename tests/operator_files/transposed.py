import torch

side = 24


def difference(a, b):
    return a - b


def get_inputs():
    return torch.randn(side, side), torch.randn(side, side).T
