"""Cuts a case's batch into the parts that pieces.cc has for it."""

import math

import torch

from ..launch.script import Script, Tensors


class Batch:
    """A case without a batch has one part, which is all of it."""

    def __init__(self, script: Script) -> None:
        self._outputs = script.outputs
        self._cut = {tensor.name for tensor in script.tensors if tensor.batch}

        self.parts = [slice(None)]
        if script.pieces > 1 and script.outputs[0].batch:
            length = script.outputs[0].shape[0]
            step = math.ceil(length / script.pieces)
            self.parts = [slice(first, first + step) for first in range(0, length, step)]

    def of(self, tensors: Tensors, part: slice) -> Tensors:
        return {name: each[part] if name in self._cut else each for name, each in tensors.items()}

    def output_shapes(self, part: slice) -> Tensors:
        """By the outputs' names: tensors that have the part's shapes, and no values."""
        return {out.name: torch.empty(out.shape, device="meta")[part] for out in self._outputs}
