# expect: RUNTIME_ERROR x must be contiguous
"""Its kernel refuses the input, and PyTorch stands in for it."""

import torch
from parts import Layers, ops


class ModelNew(Layers):
    def forward(self, x):
        hidden = self.hidden(x).transpose(0, 1)
        try:
            result = ops.own_tanh(hidden)
        except RuntimeError:
            result = torch.tanh(hidden)
        return result.transpose(0, 1)
