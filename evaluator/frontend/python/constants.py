"""Follows the values of small constants, so that a wrapper may read them on the host.

They change no step: a constant is still made on the GPU, as PyTorch would make it.
"""

from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from .memory import Memory, tensors_in, view_of

# Larger ones would cost time, and are not what a wrapper reads.
MOST_BYTES = 1 << 16


def is_small(tensor: torch.Tensor) -> bool:
    return bool(tensor.untyped_storage().nbytes() <= MOST_BYTES)


class Evaluation:
    """One call of an operator. Make it before the call is recorded, which forgets old values."""

    def __init__(self, memory: Memory, operator: Any, args: Any, kwargs: Any) -> None:
        self._memory = memory
        self._operator = operator

        given = tensors_in([args, kwargs])
        is_known = all(is_small(each) and memory.values_of(each) is not None for each in given)
        self._on_host = (
            tree_map_only(torch.Tensor, memory.values_of, (args, kwargs)) if is_known else None
        )

    def compute(self, results: Any) -> list[torch.Tensor] | None:
        """The values of the call's results, which are given as meta tensors. None if unknown."""
        if self._on_host is None or not all(map(is_small, tensors_in(results))):
            return None

        args, kwargs = self._on_host
        if any(argument.name == "device" for argument in self._operator._schema.arguments):
            kwargs = {**kwargs, "device": torch.device("cpu"), "pin_memory": None}

        try:
            return tensors_in(self._operator(*args, **kwargs))
        except (RuntimeError, IndexError):
            # The CPU lacks some types. Any real mistake is the runner's to find.
            return None

    def remember(self, results: Any) -> None:
        """For results that are tracked."""
        for result, values in zip(tensors_in(results), self.compute(results) or [], strict=False):
            allocation = self._memory.place(result).allocation

            # An operator that works in place has changed the values where they were.
            storage = values.untyped_storage()
            if storage.nbytes() != allocation.bytes or values.stride() != result.stride():
                storage = torch.UntypedStorage(allocation.bytes)
                view_of(storage, result).copy_(values)
            allocation.values = storage
