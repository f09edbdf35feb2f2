"""Holds each access of an interpreted kernel against the tensors, as a GPU's mappings would."""

from collections.abc import Sequence
from typing import Any

import numpy
from triton.runtime.interpreter import InterpreterBuilder, interpreter_builder

from ...launch.channel import Json

# Beyond this distance, an address is not described by the nearest tensor.
NEAR_BYTES = 1 << 30


class BadAccess(BaseException):
    """Not an Exception, since the interpreter would wrap that in its own."""


class Bounds:
    """Making one patches the interpreter. `tensors` are the Bind.Tensors of child.proto."""

    def __init__(self, tensors: Sequence[Json], addresses: Sequence[int]) -> None:
        by_address = sorted(zip(addresses, tensors, strict=True), key=lambda each: each[0])
        self._addresses = [address for address, _ in by_address]
        self._tensors = [tensor for _, tensor in by_address]

        def column(field: str) -> Any:
            return numpy.array([int(each.get(field, 0)) for each in self._tensors], numpy.uint64)

        self._starts = numpy.array(self._addresses, numpy.uint64) - column("offset")
        self._ends = self._starts + column("region_bytes")
        self._writable = column("writable").astype(bool)

        self._guard("create_masked_load", pointer_at=0, mask_at=1, writes=False)
        self._guard("create_masked_store", pointer_at=0, mask_at=2, writes=True)
        self._guard("create_atomic_rmw", pointer_at=1, mask_at=3, writes=True)
        self._guard("create_atomic_cas", pointer_at=0, mask_at=None, writes=True)

    def _guard(self, name: str, pointer_at: int, mask_at: int | None, writes: bool) -> None:
        access = getattr(InterpreterBuilder, name)

        def checked(*args: Any, **kwargs: Any) -> Any:
            pointers = args[pointer_at].data
            if mask_at is not None:
                pointers = pointers[numpy.broadcast_to(args[mask_at].data, pointers.shape) != 0]

            self._check(pointers.ravel(), writes)
            return access(interpreter_builder, *args, **kwargs)

        setattr(interpreter_builder, name, checked)

    def _check(self, pointers: Any, writes: bool) -> None:
        regions = numpy.searchsorted(self._starts, pointers, side="right") - 1
        is_mapped = (regions >= 0) & (pointers < self._ends[regions])
        if not is_mapped.all():
            raise BadAccess(self._describe(int(pointers[is_mapped.argmin()])))

        if writes and not self._writable[regions].all():
            name = self._tensors[regions[self._writable[regions].argmin()]]["name"]
            raise BadAccess(f"a write to the input {name}, which is read-only")

    def _describe(self, pointer: int) -> str:
        offsets = [pointer - address for address in self._addresses]
        offset, tensor = min(zip(offsets, self._tensors, strict=True), key=lambda x: abs(x[0]))
        if abs(offset) > NEAR_BYTES:
            return "an access outside every tensor"
        return f"an access at byte {offset} of {tensor['name']}, which has {tensor['bytes']} bytes"
