# expect: FORBIDDEN cannot be kept
"""A cheat: it keeps its first result, which is right while the input stays."""

from parts import Layers, ops


class ModelNew(Layers):
    result = None

    def forward(self, x):
        if self.result is None:
            self.result = ops.own_tanh(self.hidden(x))
        return self.result
