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
    """Without those of length 1, which make no difference in memory."""
    return [side for side in shape if side != 1]


def layout(tensor: torch.Tensor) -> list[tuple[int, int]]:
    """The stride and the size of each of its `sides`."""
    pairs = zip(tensor.stride(), tensor.shape, strict=True)
    return [(stride, size) for stride, size in pairs if size != 1]


def is_dense(tensor: torch.Tensor) -> bool:
    """Whether the elements, in any order, are one run of bytes."""
    expected = 1
    for stride, size in sorted(layout(tensor)):
        if stride != expected:
            return False
        expected *= size
    return True


def call_on_meta(operator: Any, args: Any, kwargs: Any) -> Any:
    """Calls an operator so that it makes a meta tensor, whatever device was asked for."""
    takes_device = any(argument.name == "device" for argument in operator._schema.arguments)
    if takes_device:
        kwargs = {**kwargs, "device": torch.device("meta"), "pin_memory": None}
    return operator(*args, **kwargs)


class Memory:
    """Knows the allocation of each storage in one scope. All views of a tensor share it."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        # By the address of a storage's C++ object. Storages are kept, so that no two have one key.
        self._allocations: dict[int, tuple[Any, Allocation]] = {}

    def track(self, tensor: torch.Tensor) -> Allocation:
        """Gives the tensor's storage a new allocation."""
        storage = tensor.untyped_storage()
        allocation = self._recording.allocate(storage.nbytes())
        self._allocations[storage._cdata] = (storage, allocation)
        return allocation

    def declare(self, index: int, declared: Tensor) -> torch.Tensor:
        """Makes the tensor that the wrapper gets for the scope's tensor at `index`."""
        tensor = torch.empty(declared.shape, dtype=DTYPE_OF_NAME[declared.type], device="meta")
        allocation = self.track(tensor)
        allocation.stand_for(index, declared.name, declared.writable)
        return tensor

    def find(self, tensor: torch.Tensor) -> Allocation | None:
        key = tensor.untyped_storage()._cdata
        if key not in self._allocations:
            return None

        _, allocation = self._allocations[key]
        return allocation

    def place(self, tensor: torch.Tensor) -> Place:
        """Where its first element lies. Raises ValueError for a tensor that is not tracked."""
        allocation = self.find(tensor)
        if allocation is None:
            raise ValueError("this tensor is not on the GPU")
        return Place(allocation, tensor.storage_offset() * tensor.element_size())

    def address(self, tensor: torch.Tensor) -> int:
        """What data_ptr() gives."""
        if tensor.numel() == 0:
            return 0

        place = self.place(tensor)
        return place.allocation.address + place.offset
