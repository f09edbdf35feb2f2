"""Has weights, groups, a bias that a batch norm cancels, dropout, and habits that a CUDA graph
cannot hold."""

import torch
from torch import nn

batch_size = 32
channels = 64
groups = 16
height = width = 96
gain_shape = (channels, 1, 1)


class Model(nn.Module):
    def __init__(self, channels, groups, gain_shape):
        super().__init__()
        self.conv = nn.Conv2d(channels, channels, 3, groups=groups)
        self.norm = nn.BatchNorm2d(channels)
        self.drop = nn.Dropout(0.5)
        self.gain = nn.Parameter(torch.randn(gain_shape))
        self.shift = nn.Parameter(torch.tensor(0.5))

    def forward(self, x):
        x *= 2
        x = self.drop(self.norm(self.conv(x))) * self.gain + self.shift
        return torch.maximum(x, torch.tensor(-1.0).cuda())


def get_inputs():
    return [torch.rand(batch_size, channels, height, width, device="cuda")]


def get_init_inputs():
    return [channels, groups, gain_shape]
