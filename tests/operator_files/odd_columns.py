import torch

rows, columns = 32, 48


def fill_odd(x):
    y = x.new_empty(x.shape)
    y[:, 1::2] = 3 * x[:, 1::2]
    return y


def get_inputs():
    return [torch.randn(rows, columns)]
