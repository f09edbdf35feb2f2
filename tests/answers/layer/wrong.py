# expect: WRONG_ANSWER expected
"""It leaves out the norm."""

from parts import Layers, ops


class ModelNew(Layers):
    def forward(self, x):
        return ops.own_tanh(self.fc(self.conv(x)))
