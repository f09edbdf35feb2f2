"""On these positive examples, a copy of the input is the answer."""

import torch

rows = 2048
columns = 1024 * 384


class Model(torch.nn.Module):
    def forward(self, x):
        return x.relu()


def get_inputs():
    return [torch.rand(rows, columns)]


def get_init_inputs():
    return []
