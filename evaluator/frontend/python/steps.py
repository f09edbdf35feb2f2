"""Allocations and steps, as they are while a submission is recorded."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from .messages import Json
from .report import NOWHERE, Location


@dataclass(eq=False)
class Allocation:
    """Memory on the GPU, as the wrapper sees it. Without an index or a variable, it is scratch."""

    bytes: int
    # For a tensor of the scope: its position there, and its name.
    index: int | None = None
    name: str = ""
    writable: bool = True
    # For a __device__ or __constant__ variable: its position in the reply.
    variable: int | None = None

    # Made up when it is first asked for, so that data_ptr() works.
    address: int = 0
    # What it holds, where that is a small constant. The wrapper may read those.
    values: Any = None
    # Why no step may read what it holds, should that turn out to be drawn at random.
    objection: str = ""
    # It stands in for an input or an output during the first of the two calls.
    of_first_call: bool = False
    # A running mean or the like, which each turn gets as __init__ left it.
    is_statistic: bool = False

    # Once the wrapper has let go of it: the step that came last before, if any.
    is_freed: bool = False
    freed_after: "Step | None" = None

    @property
    def is_scratch(self) -> bool:
        return self.index is None and self.variable is None

    def stand_for(self, index: int | None, name: str, writable: bool) -> None:
        """Makes this a tensor of the scope. Several allocations may stand for one."""
        self.index = index
        self.name = name
        self.writable = writable
        self.values = None


@dataclass(frozen=True)
class Place:
    """A byte within an allocation."""

    allocation: Allocation
    offset: int = 0


@dataclass(frozen=True)
class TensorMap:
    """A TensorMap of launch.proto, whose base is still a Place."""

    fields: Json


@dataclass(frozen=True)
class Table:
    """The host's bytes that a copy reads, as an Argument of launch.proto."""

    fields: Json


@dataclass(eq=False)
class Step:
    """A Step of launch.proto, and what it does to memory.

    `fields` is JSON, but for each Place, TensorMap and Table. Those are numbered at the end, since
    scratch may yet become an output.
    """

    fields: Json
    # A kernel is taken to read and to write all that it is given.
    reads: list[Allocation] = field(default_factory=list)
    writes: list[Allocation] = field(default_factory=list)
    # Those of `writes` in which none of the earlier values are left.
    overwrites: list[Allocation] = field(default_factory=list)

    where: Location = NOWHERE
    # For an operator: the function that the wrapper called.
    caller: str = ""
    # For one that cannot be performed, and so has no fields: what it does, such as "draws random
    # numbers". It is refused only if its result is needed.
    objection: str = ""
    # Whether it changes a running statistic, which no later call may see.
    updates_statistic: bool = False

    @property
    def is_launch(self) -> bool:
        return "launch" in self.fields

    @property
    def operator(self) -> str:
        """Empty unless it is a library step."""
        return str(self.fields.get("call", {}).get("name", ""))

    @property
    def allocations(self) -> list[Allocation]:
        """Each once, in order."""
        return list(dict.fromkeys([*self.reads, *self.writes]))


def allocations_in(value: Any) -> Iterator[Allocation]:
    """Those that a step's fields, or a part of them, refer to. They come in order, with repeats."""
    if isinstance(value, Place):
        yield value.allocation
    elif isinstance(value, TensorMap | Table):
        yield from allocations_in(value.fields)
    elif isinstance(value, dict):
        for item in value.values():
            yield from allocations_in(item)
    elif isinstance(value, list):
        for item in value:
            yield from allocations_in(item)
