"""A problem in KernelBench's form. The files in layer/ are answers to it."""

import torch
from torch import nn


class Model(nn.Module):
    def __init__(self, channels):
        super().__init__()
        self.conv = nn.Conv2d(channels, channels, 3, padding=1, bias=False)
        self.norm = nn.BatchNorm2d(channels)
        self.fc = nn.Linear(24, 40)

    def forward(self, x):
        return torch.tanh(self.fc(self.norm(self.conv(x))))


def get_inputs():
    return [torch.randn(4, 8, 16, 24)]


def get_init_inputs():
    return [8]
