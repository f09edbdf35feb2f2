"""The memory and the steps of one scope, and the LaunchList that they become."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from ...problem import limits
from .messages import Json
from .report import Report

# Each allocation has a made-up address, so that data_ptr() works and a kernel may take a pointer as an integer.
# It is aligned to 256 bytes and to no more, which is all that a runner promises.
FIRST_ADDRESS = 0x5EA1_0000_0000_0100
ADDRESS_STEP = 1 << 40


@dataclass(eq=False)
class Allocation:
    address: int
    bytes: int
    # For a tensor of the scope: its position there, and its name.
    index: int | None = None
    name: str = ""
    writable: bool = True
    # Why no step may use it: it lacks values that the wrapper believes it to have.
    objection: str = ""


@dataclass(frozen=True)
class Place:
    allocation: Allocation
    offset: int = 0


@dataclass(frozen=True)
class TensorMap:
    fields: Json


def allocations_in(value: Any) -> Iterator[Allocation]:
    if isinstance(value, Place):
        yield value.allocation
    elif isinstance(value, TensorMap):
        yield from allocations_in(value.fields)
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from allocations_in(item)


class Recording:
    """Steps are kept as JSON, but for each Place and TensorMap, which are numbered at the end."""

    def __init__(self, report: Report, max_scratch_bytes: int) -> None:
        self._report = report
        self._max_scratch_bytes = max_scratch_bytes
        self._allocations: list[Allocation] = []
        self._prepare: list[Json] = []
        self._steps: list[Json] = []
        self._workspace: Allocation | None = None

    def allocate(self, size: int) -> Allocation:
        self._allocations.append(
            Allocation(FIRST_ADDRESS + len(self._allocations) * ADDRESS_STEP, size)
        )
        return self._allocations[-1]

    def place(self, address: int) -> Place | None:
        number, offset = divmod(address - FIRST_ADDRESS, ADDRESS_STEP)
        known = 0 <= number < len(self._allocations) and offset <= self._allocations[number].bytes
        return Place(self._allocations[number], offset) if known else None

    def workspace(self, size: int) -> Place:
        """Memory that lasts for one launch, and that all launches therefore share."""
        self._workspace = self._workspace or self.allocate(size)
        self._workspace.bytes = max(self._workspace.bytes, size)
        return Place(self._workspace)

    def add(self, step: Json) -> None:
        if len(self._prepare) + len(self._steps) == limits.STEPS:
            self._report.refuse(
                "INVALID_PLAN", f"there are more than {limits.STEPS} launches, fills and copies"
            )
        for allocation in allocations_in(step):
            if allocation.objection:
                self._report.refuse("INVALID_PLAN", allocation.objection)
        self._steps.append(step)

    def fill(self, to: Place, size: int, byte: int) -> None:
        self._overwrite(to, size)
        step = {"fill": {"to": to, "bytes": str(size), "value": byte}}
        # An autotuner's reset_to_zero often repeats what the wrapper has just done.
        for earlier in reversed(self._steps):
            if earlier == step:
                return
            if "fill" not in earlier or earlier["fill"]["value"] != byte:
                break
        self.add(step)

    def copy(self, to: Place, source: Place, size: int) -> None:
        if to == source:
            return
        self._overwrite(to, size)
        if to.allocation is source.allocation and abs(to.offset - source.offset) < size:
            self._report.refuse("INVALID_PLAN", "the two sides of a copy overlap")
        self.add({"copy": {"to": to, "from": source, "bytes": str(size)}})

    def _overwrite(self, place: Place, size: int) -> None:
        if not place.allocation.writable:
            self._report.refuse(
                "INVALID_PLAN", f"`{place.allocation.name}` is an input, and cannot be written"
            )
        if size == place.allocation.bytes:
            place.allocation.objection = ""

    @contextmanager
    def rehearsal(self) -> Iterator[None]:
        """Discards the steps that are added within."""
        count = len(self._steps)
        try:
            yield
        finally:
            del self._steps[count:]

    def end_prepare(self) -> None:
        self._prepare, self._steps, self._workspace = self._steps, [], None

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
        scratch = [
            a
            for a in dict.fromkeys(allocations_in([self._prepare, self._steps]))
            if a.index is None
        ]
        if len(scratch) > limits.SCRATCH_TENSORS:
            self._report.refuse(
                "INVALID_PLAN",
                f"{len(scratch)} scratch tensors are more than {limits.SCRATCH_TENSORS}",
            )
        if (total := sum(allocation.bytes for allocation in scratch)) > self._max_scratch_bytes:
            self._report.refuse(
                "INVALID_PLAN", f"{total} bytes of scratch are more than {self._max_scratch_bytes}"
            )
        maps: list[Json] = []

        def numbered(value: Any) -> Any:
            if isinstance(value, Place):
                own = value.allocation.index
                index = tensor_count + scratch.index(value.allocation) if own is None else own
                return {"index": index, "offset": str(value.offset)}
            if isinstance(value, TensorMap):
                if (fields := numbered(value.fields)) not in maps:
                    maps.append(fields)
                return maps.index(fields)
            if isinstance(value, dict):
                return {key: numbered(item) for key, item in value.items()}
            return [numbered(item) for item in value] if isinstance(value, list) else value

        return {
            "scratch": [
                {"name": f"scratch_{i}", "bytes": str(a.bytes)} for i, a in enumerate(scratch)
            ],
            "prepare": numbered(self._prepare),
            "steps": numbered(self._steps),
            "tensor_maps": maps,
        }
