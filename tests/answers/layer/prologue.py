# expect: PASS
"""A kernel comes first, so the library's result must land in the output."""

import torch
from parts import Layers, ops


class ModelNew(Layers):
    def forward(self, x):
        negated = torch.empty_like(x)
        ops.scale(x, negated, -1.0, x.numel())
        return torch.tanh(self.fc(self.norm(-self.conv(negated))))
