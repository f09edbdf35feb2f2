"""A module with a weight, in KernelBench's form."""

import torch

rows = 4096
columns = 1024


class Model(torch.nn.Module):
    def __init__(self, columns):
        super().__init__()
        self.gain = torch.nn.Parameter(torch.randn(columns))

    def forward(self, x):
        return (x * self.gain).relu()


def get_inputs():
    return [torch.randn(rows, columns)]


def get_init_inputs():
    return [columns]
