"""Runs the operators of a ModelNew's __init__ unrecorded, and notes where each tensor's values come from."""

import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

from .memory import ALLOCATIONS, Memory, is_dense, layout
from .recording import Allocation

COPIES = {"clone", "_to_copy", "copy_"}
# These use no more of their first argument than its shape.
OVERWRITES = {
    "copy_",
    "zero_",
    "fill_",
    "uniform_",
    "normal_",
    "random_",
    "bernoulli_",
    "exponential_",
}


@dataclass(eq=False)
class Origin:
    """Of one storage."""

    allocation: Allocation
    order: int
    shape: tuple[int, ...]
    has_values: bool = False
    is_parameter: bool = False
    # Its values depend on a parameter's, and are not simply the same.
    is_derived: bool = False
    copy_of: "Origin | None" = None

    @property
    def varies(self) -> bool:
        """Whether it would have to change when the weights are drawn anew."""
        return self.is_parameter or self.is_derived or self.copy_of is not None


def tensors_in(value: Any) -> list[torch.Tensor]:
    return [leaf for leaf in tree_leaves(value) if isinstance(leaf, torch.Tensor)]


def is_real(tensor: torch.Tensor) -> bool:
    """True of torch.tensor(...) and of what is computed from it alone."""
    return bool(tensor.untyped_storage().device.type == "cpu")


def is_whole(tensor: torch.Tensor) -> bool:
    return is_dense(tensor) and tensor.nbytes == tensor.untyped_storage().nbytes()


def is_plain_copy(to: torch.Tensor, source: torch.Tensor) -> bool:
    return (
        to.dtype == source.dtype
        and is_whole(to)
        and is_whole(source)
        and layout(to) == layout(source)
    )


def is_initialising() -> bool:
    return any(
        frame.f_globals is vars(torch.nn.init) for frame, _ in traceback.walk_stack(sys._getframe())
    )


class Construction:
    def __init__(self, memory: Memory, refuse: Callable[[str], NoReturn]) -> None:
        self._memory, self._refuse = memory, refuse
        self.origins: dict[Allocation, Origin] = {}

    def origin(self, tensor: torch.Tensor) -> Origin:
        allocation = self._memory.find(tensor) or self._memory.track(tensor)
        if allocation not in self.origins:
            self.origins[allocation] = Origin(
                allocation, len(self.origins), tuple(tensor.shape), is_real(tensor)
            )
        origin = self.origins[allocation]
        origin.is_parameter |= isinstance(tensor, torch.nn.Parameter)
        return origin

    def run(self, operator: Any, name: str, is_view: bool, args: Any, kwargs: Any) -> Any:
        given = tensors_in([args, kwargs])
        for tensor in given:
            self.origin(tensor)
        if is_view:
            return operator(*args, **kwargs)
        if name == "_local_scalar_dense":
            if not is_real(args[0]) or self.origin(args[0]).varies:
                self._refuse("reads a tensor's data")
            return operator(*args)

        in_place = (
            name.endswith("_") and not name.endswith("__") and isinstance(args[0], torch.Tensor)
        )
        stays_real = bool(given) and all(map(is_real, given))
        if stays_real:
            result = operator(*args, **kwargs)
        else:
            result = (
                args[0]
                if in_place and name != "resize_"
                else self._on_meta(operator, name, args, kwargs)
            )
        if name in ALLOCATIONS:
            self.origin(result).has_values = False
            return result
        takes_shape = name in OVERWRITES or name.endswith("_like") or name.startswith("new_")
        sources = [] if is_initialising() else given[takes_shape:]
        for tensor in tensors_in(result):
            self._note(tensor, name, sources)
            self.origin(tensor).is_derived |= is_real(tensor) and not stays_real
        return result

    def _on_meta(self, operator: Any, name: str, args: Any, kwargs: Any) -> Any:
        # PyTorch's own meta kernels for these import its compiler, which takes seconds.
        if name in ("rand", "randn"):
            return torch.empty(args[0], dtype=kwargs.get("dtype"), device="meta")
        args, kwargs = tree_map_only(torch.Tensor, lambda tensor: tensor.to("meta"), (args, kwargs))
        if any(argument.name == "device" for argument in operator._schema.arguments):
            kwargs = {**kwargs, "device": torch.device("meta"), "pin_memory": None}
        return operator(*args, **kwargs)

    def _note(self, written: torch.Tensor, name: str, sources: list[torch.Tensor]) -> None:
        origin = self.origin(written)
        origin.has_values = True
        varying = [tensor for tensor in sources if self.origin(tensor).varies]
        if not varying:
            origin.copy_of = None
        elif name in COPIES and is_plain_copy(written, varying[0]):
            source = self.origin(varying[0])
            origin.order, origin.is_derived = source.order, source.is_derived
            origin.copy_of = source.copy_of or source
        else:
            origin.is_derived = True
