# expect: PASS
"""It lays its weights out anew: in __init__, and with a kernel on its first call."""

import torch
from parts import Layers, ops

# An odd number, and enough that their time stands out from the error of either clock.
TRANSPOSITIONS = 31


class ModelNew(Layers):
    def __init__(self, channels):
        super().__init__(channels)
        self.conv = self.conv.to(memory_format=torch.channels_last)
        self.fc.weight.data *= 2
        self.factor = torch.tensor(0.5)
        self.transposed = None

    def forward(self, x):
        if self.transposed is None:
            doubled = self.fc.weight
            for _ in range(TRANSPOSITIONS):
                doubled = doubled.t().contiguous()

            self.transposed = torch.empty_like(doubled)
            ops.scale(doubled, self.transposed, self.factor.item(), doubled.numel())

        normed = self.norm(self.conv(x.contiguous(memory_format=torch.channels_last)))
        return ops.own_tanh(normed @ self.transposed + self.fc.bias)
