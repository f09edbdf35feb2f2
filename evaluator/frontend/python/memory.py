"""Ties PyTorch's meta tensors, which have shapes and no data, to a recording's allocations."""

from collections.abc import Sequence
from typing import Any

import torch

from ...problem.data_types import DTYPE_OF_NAME
from .messages import Tensor
from .recording import Allocation, Place, Recording

# The operators that give memory and no values.
ALLOCATIONS = {
    "empty",
    "empty_like",
    "empty_strided",
    "empty_permuted",
    "new_empty",
    "new_empty_strided",
}


def sides(shape: Sequence[int]) -> list[int]:
    return [side for side in shape if side != 1]


def layout(tensor: torch.Tensor) -> list[tuple[int, int]]:
    return [
        (stride, size)
        for stride, size in zip(tensor.stride(), tensor.shape, strict=True)
        if size != 1
    ]


def is_dense(tensor: torch.Tensor) -> bool:
    """Whether the elements, in any order, are one run of bytes."""
    expected = 1
    for stride, size in sorted(layout(tensor)):
        if stride != expected:
            return False
        expected *= size
    return True


class Memory:
    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        # Storages are kept, so that no two have one key.
        self._allocations: dict[int, tuple[Any, Allocation]] = {}

    def track(self, tensor: torch.Tensor) -> Allocation:
        storage = tensor.untyped_storage()
        allocation = self._recording.allocate(storage.nbytes())
        self._allocations[storage._cdata] = (storage, allocation)
        return allocation

    def declare(self, index: int, declared: Tensor) -> torch.Tensor:
        tensor = torch.empty(declared.shape, dtype=DTYPE_OF_NAME[declared.type], device="meta")
        allocation = self.track(tensor)
        allocation.index, allocation.name, allocation.writable = (
            index,
            declared.name,
            declared.writable,
        )
        return tensor

    def find(self, tensor: torch.Tensor) -> Allocation | None:
        entry = self._allocations.get(tensor.untyped_storage()._cdata)
        return None if entry is None else entry[1]

    def place(self, tensor: torch.Tensor) -> Place:
        allocation = self.find(tensor)
        if allocation is None:
            raise ValueError("this tensor is not on the GPU")
        return Place(allocation, tensor.storage_offset() * tensor.element_size())

    def address(self, tensor: torch.Tensor) -> int:
        if tensor.numel() == 0:
            return 0
        place = self.place(tensor)
        return place.allocation.address + place.offset
