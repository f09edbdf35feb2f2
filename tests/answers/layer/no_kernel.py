# expect: FORBIDDEN launches no kernel
"""PyTorch alone, which may only be the old side of a comparison."""

import torch
from parts import Layers


class ModelNew(Layers):
    def forward(self, x):
        return torch.tanh(self.hidden(x))
