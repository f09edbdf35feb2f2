# expect: PASS
"""It captures a CUDA graph on its first call, and replays that."""

import torch
from parts import Layers, ops


class ModelNew(Layers):
    graph = None

    def forward(self, x):
        if self.graph is None:
            self.input = x.clone()
            for _ in range(3):
                ops.own_tanh(self.hidden(self.input))

            self.graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self.graph):
                self.output = ops.own_tanh(self.hidden(self.input))

        self.input.copy_(x)
        self.graph.replay()
        return self.output
