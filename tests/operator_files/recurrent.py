import torch
from torch import nn

steps, batch, width = 2000, 8, 64


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(width, width, num_layers=2, bidirectional=True)

    def forward(self, x):
        return self.lstm(x)[0]


def get_inputs():
    return [torch.randn(steps, batch, width)]
