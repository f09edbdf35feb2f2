import torch

rows, columns = 32, 48


def extend(cached, x):
    return 2 * torch.cat([cached, x], dim=1), cached


def get_inputs():
    return torch.randn(rows, 0), torch.randn(rows, columns)
