import torch

rows, columns = 32, 48


def keep(x, wanted):
    return x * wanted, wanted & (x > 0)


def get_inputs():
    return torch.randn(rows, columns), torch.rand(rows, columns) < 0.7
