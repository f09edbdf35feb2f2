import torch
from torch import nn

count = 64


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.terms = nn.ParameterList(torch.randn(count) for _ in range(510))

    def forward(self, x):
        return x + torch.stack(list(self.terms)).sum(0)


def get_inputs():
    return [torch.randn(count)]
