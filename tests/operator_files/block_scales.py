import torch

rows, columns = 32, 48


def scale(x, exponents):
    return x * exponents.float()


def get_inputs():
    return torch.randn(rows, columns), (torch.rand(rows, 1) * 8 + 0.1).to(torch.float8_e8m0fnu)
