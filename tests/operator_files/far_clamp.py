import torch

rows, columns = 32, 48


def bounded(x):
    y = (3 * x).clamp(-200, 200)
    return y.abs().relu()


def get_inputs():
    return [torch.randn(rows, columns)]
