"""Ties PyTorch's meta tensors, which have shapes and no data, to a recording's allocations."""

import base64
import weakref
from collections.abc import Sequence
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

from ...problem import limits
from ...problem.data_types import DTYPE_OF_NAME
from .messages import Tensor
from .recording import Recording
from .steps import Allocation, Place, Table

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


def is_whole(tensor: torch.Tensor) -> bool:
    """Whether it covers each byte of its storage once."""
    return is_dense(tensor) and tensor.nbytes == tensor.untyped_storage().nbytes()


def tensors_in(value: Any) -> list[torch.Tensor]:
    return [leaf for leaf in tree_leaves(value) if isinstance(leaf, torch.Tensor)]


def view_of(storage: Any, like: torch.Tensor) -> torch.Tensor:
    """A tensor that lies in this storage as `like` does in its own."""
    view = torch.empty(0, dtype=like.dtype, device=storage.device)
    return view.set_(storage, like.storage_offset(), like.shape, like.stride())


class Memory:
    """Knows the allocation of each storage in one scope. All views of a tensor share it.

    Only `address` and `tensor_at` are for the wrapper's side of the disguise.
    """

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        # By the address of a storage's C++ object, for as long as that lives.
        self._allocations: dict[int, Allocation] = {}

    def track(self, tensor: torch.Tensor) -> Allocation:
        """Gives the tensor's storage a new allocation, which is freed with it."""
        storage = tensor.untyped_storage()
        key = storage._cdata
        if key not in self._allocations:
            weakref.finalize(storage, lambda: self._recording.free(self._allocations.pop(key)))

        self._allocations[key] = Allocation(storage.nbytes())
        return self._allocations[key]

    def declare(self, declared: Tensor) -> torch.Tensor:
        """Makes a tensor like one of the scope's. Its allocation does not stand for that yet."""
        tensor = torch.empty(declared.shape, dtype=DTYPE_OF_NAME[declared.type], device="meta")
        if declared.view_sizes:
            tensor = tensor.as_strided(declared.view_sizes, declared.view_strides)

        self.track(tensor)
        return tensor

    def find(self, tensor: torch.Tensor) -> Allocation | None:
        return self._allocations.get(tensor.untyped_storage()._cdata)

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
        return self._recording.address(place.allocation) + place.offset

    def tensor_at(
        self, address: int, dtype: torch.dtype, shape: Sequence[int], strides: Sequence[int]
    ) -> torch.Tensor:
        """A view over an address from `address`. Raises ValueError if it lies in no tensor."""
        place = self._recording.place(address)
        if place is None or place.offset % dtype.itemsize != 0:
            raise ValueError("a pointer lies in no tensor on the GPU")

        last = sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
        end = place.offset + (last + 1) * dtype.itemsize
        if all(shape) and end > place.allocation.bytes:
            raise ValueError(f"a view of {list(shape)} reaches past the end of its tensor")

        with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch():
            storage = torch.UntypedStorage(place.allocation.bytes, device="meta")
            tensor = torch.empty(0, dtype=dtype, device="meta")
            tensor.set_(storage, place.offset // dtype.itemsize, shape, strides)

        self._allocations[storage._cdata] = place.allocation
        weakref.finalize(storage, self._allocations.pop, storage._cdata)
        return tensor

    def values_of(self, tensor: torch.Tensor) -> torch.Tensor | None:
        """The same view on the host, if the tensor is a known constant."""
        allocation = self.find(tensor)
        if allocation is None or allocation.values is None:
            return None
        return view_of(allocation.values, tensor)

    def upload(self, on_host: torch.Tensor) -> torch.Tensor:
        """Makes a constant on the GPU of the host's data. Raises ValueError if it is large."""
        if on_host.nbytes > limits.UPLOAD_BYTES:
            raise ValueError(f"a tensor of the host's data may have {limits.UPLOAD_BYTES} bytes")

        values = on_host.clone(memory_format=torch.contiguous_format)
        tensor = torch.empty(values.shape, dtype=values.dtype, device="meta")
        allocation = self.track(tensor)
        allocation.values = values.untyped_storage()

        if allocation.bytes > 0:
            data = values.view(-1).view(torch.uint8).numpy().tobytes()
            table = Table({"value": base64.b64encode(data).decode()})
            self._recording.upload_constant(allocation, table)
        return tensor
