import torch

side = 24


def hide_future(logits):
    future = torch.arange(side)[None, :] > torch.arange(side)[:, None]
    return torch.where(future, -torch.inf, 2 * logits)


def get_inputs():
    return [torch.randn(side, side)]
