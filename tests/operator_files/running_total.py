import torch

rows, columns = 4, 4096


def total(x):
    return x.cumsum(-1)


def get_inputs():
    return [torch.randn(rows, columns)]
