import torch

rows, columns = 32, 48


def difference(a, b, out):
    torch.sub(a, b, out=out)
    return out


def get_inputs():
    return torch.randn(rows, columns), torch.randn(rows, columns), torch.empty(rows, columns)
