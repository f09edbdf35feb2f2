"""The mean over a side of length 1 is the value itself, so the output is zero."""

import torch

rows = 512


class Model(torch.nn.Module):
    def forward(self, x):
        total = x.sum(1, keepdim=True)
        return total - total.mean(1, keepdim=True)


def get_inputs():
    return [torch.rand(rows, rows)]
