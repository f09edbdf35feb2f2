"""Notes where the values of each tensor come from, while a ModelNew's __init__ runs."""

import sys
import traceback
from dataclasses import dataclass, field, replace
from typing import Any

import torch

from .memory import Memory, tensors_in
from .recording import Recording
from .steps import Allocation, Place, Step

# Each of these sets its first argument anew, as a way to initialise it.
SETTERS = {"copy_", "zero_", "fill_"}


@dataclass(eq=False)
class Origin:
    """Where the values of one allocation come from."""

    allocation: Allocation
    # Its place in the order of creation. A copy of a parameter takes that of its source.
    order: int
    # Of the first tensor that was seen on it.
    shape: tuple[int, ...]
    dtype: torch.dtype

    is_parameter: bool = False
    is_drawn: bool = False
    # What it is a plain copy of, if that varies.
    copy_of: "Origin | None" = None
    # The parameters that its values are computed from. Steps do that again on every turn.
    roots: list["Origin"] = field(default_factory=list)

    @property
    def varies(self) -> bool:
        """Whether it would have to change when the weights are drawn anew."""
        return self.is_parameter or bool(self.roots) or self.copy_of is not None


def is_inside_nn_init() -> bool:
    frames = traceback.walk_stack(sys._getframe())
    return any(frame.f_globals is vars(torch.nn.init) for frame, _ in frames)


def is_plain_copy(step: Step) -> bool:
    """Whether it leaves two allocations with the same bytes."""
    is_copy_of_all = "copy" in step.fields and bool(step.overwrites) and len(step.reads) == 1
    return is_copy_of_all and step.reads[0].bytes == step.overwrites[0].bytes


class Construction:
    """Follows one __init__, to tell its parameters from what it computes of them."""

    def __init__(self, memory: Memory, recording: Recording) -> None:
        self._memory = memory
        self._recording = recording
        self.origins: dict[Allocation, Origin] = {}

    def origin(self, tensor: torch.Tensor) -> Origin:
        """Starts to follow the tensor's storage if it is new, and notes if this is a parameter."""
        allocation = self._memory.find(tensor) or self._memory.track(tensor)
        if allocation not in self.origins:
            order = len(self.origins)
            self.origins[allocation] = Origin(allocation, order, tuple(tensor.shape), tensor.dtype)

        origin = self.origins[allocation]
        if isinstance(tensor, torch.nn.Parameter):
            origin.is_parameter = True
            allocation.values = None
        return origin

    def note_arguments(self, operator: Any, args: Any, kwargs: Any) -> None:
        """Comes before the operator's steps."""
        for tensor in tensors_in([args, kwargs]):
            self.origin(tensor)

        name = operator.overloadpacket.__name__
        initialises = name in SETTERS or torch.Tag.nondeterministic_seeded in operator.tags
        changes_values = operator._schema.is_mutable and torch.Tag.inplace_view not in operator.tags
        if not changes_values or initialises or "out" in kwargs or is_inside_nn_init():
            return

        first = args[0]
        if isinstance(first, torch.Tensor) and self.origin(first).varies:
            self._keep_values_so_far(first)

    def note_step(self, step: Step) -> None:
        # torch.nn.init computes on a parameter in several steps, but only to draw it.
        read = [] if is_inside_nn_init() else step.reads
        sources = [self.origins[each] for each in read if each in self.origins]
        varying = [source for source in sources if source.varies]

        for allocation in step.writes:
            origin = self.origins.get(allocation)
            if origin is None or (step.is_launch and origin.varies):
                continue

            origin.is_drawn = bool(step.objection) or any(source.is_drawn for source in sources)
            if allocation in step.overwrites:
                origin.roots = []
            origin.copy_of = None

            if varying and is_plain_copy(step) and not varying[0].roots:
                origin.order = varying[0].order
                origin.copy_of = varying[0].copy_of or varying[0]
            else:
                roots = [root for each in varying for root in each.roots or [each.copy_of or each]]
                origin.roots = list(dict.fromkeys(origin.roots + roots))

    def _keep_values_so_far(self, tensor: torch.Tensor) -> None:
        """A weight is read-only, so a parameter that is about to change moves to new memory."""
        old = self.origin(tensor)
        if old.roots:
            return

        moved = self._memory.track(tensor)
        self._recording.copy(Place(moved), Place(old.allocation), moved.bytes)
        self.origins[moved] = replace(
            old, allocation=moved, copy_of=None, roots=[old.copy_of or old]
        )
