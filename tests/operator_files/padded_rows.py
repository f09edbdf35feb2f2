import torch

rows, columns = 32, 48


def scale(x, gains):
    return x * gains


def get_inputs():
    return torch.randn(rows, columns + 5)[:, :columns], torch.randn(columns).expand(rows, columns)
