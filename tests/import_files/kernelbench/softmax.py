"""At this width, zeros are within any usual absolute tolerance."""

import torch

rows, columns = 64, 300000


class Model(torch.nn.Module):
    def forward(self, x):
        return x.softmax(-1)


def get_inputs():
    return [torch.rand(rows, columns)]


def get_init_inputs():
    return []
