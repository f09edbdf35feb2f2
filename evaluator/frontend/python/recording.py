"""The memory and the steps of one scope, and the LaunchList that they become."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NoReturn

from ...problem import limits
from .messages import Json
from .report import Report

# Each allocation has a made-up address, so that data_ptr() works and a kernel may take a pointer
# as an integer. It is aligned to 256 bytes and to no more, which is all that a runner promises.
FIRST_ADDRESS = 0x5EA1_0000_0000_0100
ADDRESS_STEP = 1 << 40


@dataclass(eq=False)
class Allocation:
    """Memory on the GPU, as the wrapper sees it. Without an index, it is scratch."""

    address: int
    bytes: int
    # For a tensor of the scope: its position there, and its name.
    index: int | None = None
    name: str = ""
    writable: bool = True
    # Why no step may use it: it lacks values that the wrapper believes it to have.
    objection: str = ""

    def stand_for(self, index: int | None, name: str, writable: bool) -> None:
        """Makes this a tensor of the scope. Several allocations may stand for one."""
        self.index = index
        self.name = name
        self.writable = writable


@dataclass(frozen=True)
class Place:
    """A byte within an allocation."""

    allocation: Allocation
    offset: int = 0


@dataclass(frozen=True)
class TensorMap:
    """A TensorMap of launch.proto, whose base is still a Place."""

    fields: Json


def allocations_in(value: Any) -> Iterator[Allocation]:
    """Those that steps, or their parts, refer to. They come in order, with repeats."""
    if isinstance(value, Place):
        yield value.allocation
    elif isinstance(value, TensorMap):
        yield from allocations_in(value.fields)
    elif isinstance(value, dict):
        for item in value.values():
            yield from allocations_in(item)
    elif isinstance(value, list):
        for item in value:
            yield from allocations_in(item)


class Numbering:
    """Replaces each Place and TensorMap by the indices that a LaunchList has for them."""

    def __init__(self, tensor_count: int, scratch: list[Allocation]) -> None:
        self._tensor_count = tensor_count
        self._scratch = scratch
        # The distinct maps that `apply` has met so far.
        self.tensor_maps: list[Json] = []

    def apply(self, value: Any) -> Any:
        if isinstance(value, Place):
            return {"index": self._tensor_index(value.allocation), "offset": str(value.offset)}
        if isinstance(value, TensorMap):
            return self._map_index(value)

        if isinstance(value, dict):
            return {key: self.apply(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.apply(item) for item in value]
        return value

    def _tensor_index(self, allocation: Allocation) -> int:
        """Scratch is counted after the scope's tensors."""
        if allocation.index is not None:
            return allocation.index
        return self._tensor_count + self._scratch.index(allocation)

    def _map_index(self, tensor_map: TensorMap) -> int:
        fields = self.apply(tensor_map.fields)
        if fields not in self.tensor_maps:
            self.tensor_maps.append(fields)
        return self.tensor_maps.index(fields)


class Recording:
    """Collects the steps of one scope. One that breaks a rule is refused as INVALID_PLAN.

    Steps are kept as JSON, but for each Place and TensorMap. Those are numbered at the end, since
    scratch may yet become an output.
    """

    def __init__(self, report: Report, max_scratch_bytes: int) -> None:
        self._report = report
        self._max_scratch_bytes = max_scratch_bytes

        self._allocations: list[Allocation] = []
        self._workspace: Allocation | None = None
        self._prepare: list[Json] = []
        self._steps: list[Json] = []

    def allocate(self, size: int) -> Allocation:
        """It counts towards no limit until a step uses it."""
        address = FIRST_ADDRESS + len(self._allocations) * ADDRESS_STEP
        allocation = Allocation(address, size)
        self._allocations.append(allocation)
        return allocation

    def place(self, address: int) -> Place | None:
        """None unless the address lies in an allocation, or at its end."""
        number, offset = divmod(address - FIRST_ADDRESS, ADDRESS_STEP)
        if not 0 <= number < len(self._allocations):
            return None

        allocation = self._allocations[number]
        return Place(allocation, offset) if offset <= allocation.bytes else None

    def workspace(self, size: int) -> Place:
        """Memory that lasts for one launch, and that all launches therefore share."""
        if self._workspace is None:
            self._workspace = self.allocate(size)
        self._workspace.bytes = max(self._workspace.bytes, size)
        return Place(self._workspace)

    def add(self, step: Json) -> None:
        if len(self._prepare) + len(self._steps) == limits.STEPS:
            self._refuse(f"there are more than {limits.STEPS} launches, fills and copies")
        for allocation in allocations_in(step):
            if allocation.objection:
                self._refuse(allocation.objection)

        self._steps.append(step)

    def fill(self, to: Place, size: int, byte: int) -> None:
        self._overwrite(to, size)

        # An autotuner's reset_to_zero often repeats what the wrapper has just done.
        step = {"fill": {"to": to, "bytes": str(size), "value": byte}}
        if not self._is_repeated(step, byte):
            self.add(step)

    def copy(self, to: Place, source: Place, size: int) -> None:
        if to == source:
            return
        self._overwrite(to, size)

        overlaps = to.allocation is source.allocation and abs(to.offset - source.offset) < size
        if overlaps:
            self._refuse("the two sides of a copy overlap")
        self.add({"copy": {"to": to, "from": source, "bytes": str(size)}})

    @contextmanager
    def discarding_steps(self) -> Iterator[None]:
        """Discards, at its end, the steps that are added within."""
        count = len(self._steps)
        try:
            yield
        finally:
            del self._steps[count:]

    def end_prepare(self) -> None:
        """Makes the steps so far the list's `prepare`, which is not timed."""
        self._prepare = self._steps
        self._steps = []
        self._workspace = None

    def used(self) -> set[Allocation]:
        return set(allocations_in([self._prepare, self._steps]))

    def adopt(self, scratch: Allocation, output: Allocation) -> bool:
        """Makes scratch the output itself, if it can be."""
        if scratch.index is not None or scratch.bytes != output.bytes:
            return False
        if scratch.objection or scratch in allocations_in(self._prepare):
            return False

        scratch.index = output.index
        return True

    def launch_list(self, tensor_count: int) -> Json:
        """`tensor_count` is the number of the scope's tensors."""
        scratch = self._used_scratch()
        self._check_scratch(scratch)

        declared = []
        for number, allocation in enumerate(scratch):
            declared.append({"name": f"scratch_{number}", "bytes": str(allocation.bytes)})

        numbering = Numbering(tensor_count, scratch)
        return {
            "scratch": declared,
            "prepare": numbering.apply(self._prepare),
            "steps": numbering.apply(self._steps),
            "tensor_maps": numbering.tensor_maps,
        }

    def _is_repeated(self, fill: Json, byte: int) -> bool:
        """Whether this fill is there already, with only fills of the same byte after it."""
        for earlier in reversed(self._steps):
            if earlier == fill:
                return True
            if "fill" not in earlier or earlier["fill"]["value"] != byte:
                return False
        return False

    def _overwrite(self, place: Place, size: int) -> None:
        allocation = place.allocation
        if not allocation.writable:
            self._refuse(f"`{allocation.name}` is an input, and cannot be written")

        # None of the values that it lacked are left.
        if size == allocation.bytes:
            allocation.objection = ""

    def _used_scratch(self) -> list[Allocation]:
        """In order of first use."""
        distinct = dict.fromkeys(allocations_in([self._prepare, self._steps]))
        return [allocation for allocation in distinct if allocation.index is None]

    def _check_scratch(self, scratch: list[Allocation]) -> None:
        if len(scratch) > limits.SCRATCH_TENSORS:
            self._refuse(f"{len(scratch)} scratch tensors are more than {limits.SCRATCH_TENSORS}")

        total = sum(allocation.bytes for allocation in scratch)
        if total > self._max_scratch_bytes:
            self._refuse(f"{total} bytes of scratch are more than {self._max_scratch_bytes}")

    def _refuse(self, message: str) -> NoReturn:
        self._report.refuse("INVALID_PLAN", message)
