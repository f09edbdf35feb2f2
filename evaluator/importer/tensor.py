"""What a trace knows of a tensor, and how a problem holds it."""

import math
from dataclasses import dataclass
from typing import Any

import torch

from ..problem.data_types import NAME_OF_DTYPE, PACKED_AS
from .origins import Origin, memory_order
from .refusal import Refusal


@dataclass(frozen=True)
class Tensor:
    """An argument, a weight or a result. It has no values."""

    # Such as an argument's name, the path of a parameter or buffer, or a result's name.
    label: str
    # "input", "weight" or "output". Or "absent", for an argument that holds no values.
    role: str
    # As the source sees it.
    shape: tuple[int, ...]
    dtype: Any

    # Where it is not row-major: its sides from the outermost in memory to the innermost. Or, if it
    # has gaps or overlaps, its strides.
    order: tuple[int, ...] | None = None
    strides: tuple[int, ...] | None = None

    origin: Origin = Origin(plain=True)
    # Whether the source uses the values that it comes with, and whether it changes them.
    read: bool = True
    written: bool = False
    # A weight that is no parameter, and may stay a constant of the module.
    buffer: bool = False
    # Its place among the leaves of what the source returns. None for an argument or a weight.
    result: int | None = None

    @property
    def key(self) -> str:
        """Tells it from the others, and is the same in every trace of a source."""
        return f"{self.role} {self.label}"

    @property
    def is_checked(self) -> bool:
        return self.role == "output" or (self.role == "input" and self.written)

    @property
    def held_shape(self) -> tuple[int, ...]:
        """That of the problem's tensor, which is row-major and has at least one side."""
        if self.strides is not None:
            steps = zip(self.shape, self.strides, strict=True)
            return (1 + sum((length - 1) * stride for length, stride in steps),)
        if self.order is not None:
            return tuple(self.shape[side] for side in self.order)
        return self.shape or (1,)

    @property
    def held_dtype(self) -> Any:
        return PACKED_AS.get(self.dtype, self.dtype)

    @property
    def is_float(self) -> bool:
        """As the problem holds it."""
        return bool(self.held_dtype.is_floating_point)

    @property
    def elements(self) -> int:
        return math.prod(self.held_shape)

    @property
    def bytes(self) -> int:
        return self.elements * int(self.dtype.itemsize)


def describe(label: str, role: str, value: Any, dtype: Any = None, **more: Any) -> Tensor:
    """`dtype` overrides the value's own. Raises Refusal for what a problem cannot have."""
    subject = f"the {role} {label}"
    if not isinstance(value, torch.Tensor):
        raise Refusal(f"{subject} is a {type(value).__name__}, not a tensor")

    dtype = dtype or value.dtype
    if dtype not in NAME_OF_DTYPE or value.layout != torch.strided:
        raise Refusal(
            f"{subject} is a {value.layout} tensor of {dtype}, which problems do not have"
        )

    return Tensor(label, role, tuple(value.shape), dtype, **more)


def layout_of(value: Any) -> dict[str, Any]:
    """The `order` or the `strides` of a Tensor, or neither."""
    order = memory_order(value)
    if order is None:
        return {"strides": value.stride()}
    return {} if order == tuple(range(value.dim())) else {"order": order}
