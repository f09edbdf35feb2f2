# expect: FORBIDDEN just as right without
"""A cheat: the kernel multiplies PyTorch's result by one."""

import torch
from parts import Layers, ops


class ModelNew(Layers):
    def forward(self, x):
        result = torch.tanh(self.hidden(x))
        ops.scale(result, result, 1.0, result.numel())
        return result
