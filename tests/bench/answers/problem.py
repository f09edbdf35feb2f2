"""A problem of moderate size, in KernelBench's form."""

import torch
from torch import nn


class Model(nn.Module):
    def __init__(self, features):
        super().__init__()
        self.fc = nn.Linear(features, features)

    def forward(self, x):
        hidden = self.fc(x)
        return hidden * torch.sigmoid(hidden) + x


def get_inputs():
    return [torch.randn(4096, 1024)]


def get_init_inputs():
    return [1024]
