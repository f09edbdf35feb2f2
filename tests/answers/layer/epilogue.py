# expect: PASS
"""PyTorch does the layers, and a kernel the activation."""

from parts import Layers, ops


class ModelNew(Layers):
    def forward(self, x):
        return ops.own_tanh(self.hidden(x))
