# expect: MEMORY_FAULT of scratch_
"""It writes one element too many, to a tensor that reuses a larger one's memory."""

import torch
from parts import Layers, ops


class ModelNew(Layers):
    def forward(self, x):
        result = ops.own_tanh(self.hidden(x))

        small = torch.empty(64, device=x.device)
        ops.scale(x, small, 1.0, small.numel() + 1)
        return result
