"""Runs the operators of a ModelNew's __init__, and notes where each tensor's values come from."""

import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

from .memory import ALLOCATIONS, Memory, call_on_meta, is_dense, layout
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
    """Where the values of one storage come from. All views of it share this."""

    allocation: Allocation
    # Its place in the order of creation. A copy of a parameter takes that of its source.
    order: int
    # Of the first tensor that was seen on it.
    shape: tuple[int, ...]
    has_values: bool = False
    is_parameter: bool = False
    # Its values depend on a parameter's, and are not simply the same.
    is_derived: bool = False
    # What it was copied from, if that varies.
    copy_of: "Origin | None" = None

    @property
    def varies(self) -> bool:
        """Whether it would have to change when the weights are drawn anew."""
        return self.is_parameter or self.is_derived or self.copy_of is not None


def tensors_in(value: Any) -> list[torch.Tensor]:
    return [leaf for leaf in tree_leaves(value) if isinstance(leaf, torch.Tensor)]


def has_data(tensor: torch.Tensor) -> bool:
    """True of torch.tensor(...) and of what is computed from it alone."""
    return bool(tensor.untyped_storage().device.type == "cpu")


def is_whole(tensor: torch.Tensor) -> bool:
    """Whether it covers each byte of its storage once."""
    return is_dense(tensor) and tensor.nbytes == tensor.untyped_storage().nbytes()


def is_plain_copy(to: torch.Tensor, source: torch.Tensor) -> bool:
    """Whether the copy leaves the two storages with the same bytes."""
    if to.dtype != source.dtype:
        return False
    return is_whole(to) and is_whole(source) and layout(to) == layout(source)


def is_inside_nn_init() -> bool:
    frames = traceback.walk_stack(sys._getframe())
    return any(frame.f_globals is vars(torch.nn.init) for frame, _ in frames)


def sources_among(given: list[torch.Tensor], name: str) -> list[torch.Tensor]:
    """The arguments on whose values the result of the operator `name` depends."""
    # torch.nn.init computes on a parameter in several steps, but only to draw it.
    if is_inside_nn_init():
        return []

    takes_only_shape = name in OVERWRITES or name.endswith("_like") or name.startswith("new_")
    return given[1:] if takes_only_shape else given


def run_without_data(operator: Any, name: str, args: Any, kwargs: Any) -> Any:
    """Gives a result that has only the right shape and type."""
    is_in_place = name.endswith("_") and not name.endswith("__")
    if is_in_place and isinstance(args[0], torch.Tensor) and name != "resize_":
        return args[0]

    # PyTorch's own meta kernels for these import its compiler, which takes seconds.
    if name in ("rand", "randn"):
        return torch.empty(args[0], dtype=kwargs.get("dtype"), device="meta")

    args, kwargs = tree_map_only(torch.Tensor, lambda tensor: tensor.to("meta"), (args, kwargs))
    return call_on_meta(operator, args, kwargs)


class Construction:
    """Follows one __init__. No step is recorded, and only constants are really computed."""

    def __init__(self, memory: Memory, refuse: Callable[[str], NoReturn]) -> None:
        """`refuse` is called with the reason if __init__ reads values that are not known."""
        self._memory = memory
        self._refuse = refuse
        self.origins: dict[Allocation, Origin] = {}

    def origin(self, tensor: torch.Tensor) -> Origin:
        """Starts to follow the tensor's storage if it is new, and notes if this is a parameter."""
        allocation = self._memory.find(tensor) or self._memory.track(tensor)
        if allocation not in self.origins:
            order = len(self.origins)
            shape = tuple(tensor.shape)
            self.origins[allocation] = Origin(allocation, order, shape, has_data(tensor))

        origin = self.origins[allocation]
        origin.is_parameter |= isinstance(tensor, torch.nn.Parameter)
        return origin

    def run(self, operator: Any, name: str, is_view: bool, args: Any, kwargs: Any) -> Any:
        """Gives the operator's result. `name` is empty for one that is not PyTorch's own."""
        given = tensors_in([args, kwargs])
        for tensor in given:
            self.origin(tensor)

        if is_view:
            return operator(*args, **kwargs)
        if name == "_local_scalar_dense":
            if not has_data(args[0]) or self.origin(args[0]).varies:
                self._refuse("reads a tensor's data")
            return operator(*args)

        can_compute = bool(given) and all(map(has_data, given))
        if can_compute:
            result = operator(*args, **kwargs)
        else:
            result = run_without_data(operator, name, args, kwargs)

        if name in ALLOCATIONS:
            self.origin(result).has_values = False
            return result

        sources = sources_among(given, name)
        for tensor in tensors_in(result):
            self._note_write(tensor, name, sources)
            # Its data is stale, since the operator was not run.
            if has_data(tensor) and not can_compute:
                self.origin(tensor).is_derived = True
        return result

    def _note_write(self, written: torch.Tensor, name: str, sources: list[torch.Tensor]) -> None:
        origin = self.origin(written)
        origin.has_values = True

        varying = [tensor for tensor in sources if self.origin(tensor).varies]
        if not varying:
            origin.copy_of = None
        elif name in COPIES and is_plain_copy(written, varying[0]):
            source = self.origin(varying[0])
            origin.order = source.order
            origin.is_derived = source.is_derived
            origin.copy_of = source.copy_of or source
        else:
            origin.is_derived = True
