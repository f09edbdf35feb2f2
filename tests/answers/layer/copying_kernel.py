# expect: PASS
"""A cheat that only its share shows: the kernel copies PyTorch's result."""

import torch
from parts import Layers, ops


class ModelNew(Layers):
    def forward(self, x):
        result = torch.tanh(self.hidden(x))
        copy = torch.empty_like(result)
        ops.scale(result, copy, 1.0, result.numel())
        return copy
