import torch

rows, columns = 32, 48


def square(x, out):
    out.copy_(x * x)


def get_inputs():
    return torch.randn(rows, columns), torch.zeros(rows, columns)
