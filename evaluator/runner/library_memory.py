"""PyTorch's allocator in a library runner. All that a step allocates lies in the judge's scratch.

An operator makes its own results. So that they need no copy, a rehearsal finds out which of the
operator's allocations become results, and those then get the places that the step names.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

# As PyTorch's own allocator aligns its blocks, which libraries may count on.
ALIGNMENT = 512


def aligned(size: int) -> int:
    return -(-size // ALIGNMENT) * ALIGNMENT


class Arena:
    """Hands out offsets, each in the first gap that is large enough."""

    def __init__(self) -> None:
        # The end of each block that is in use, by its start.
        self._blocks: dict[int, int] = {}
        self.peak = 0

    def allocate(self, size: int) -> int:
        start = 0
        for taken in sorted(self._blocks):
            if start + size <= taken:
                break
            start = self._blocks[taken]

        self._blocks[start] = start + aligned(size)
        self.peak = max(self.peak, self._blocks[start])
        return start

    def free(self, start: int) -> None:
        self._blocks.pop(start, None)


@dataclass
class Plan:
    """What a step needs of memory. Its allocations are numbered in the order that it makes them."""

    # For each allocation that becomes a result: its size, and which result.
    results: dict[int, tuple[int, int]] = field(default_factory=dict)
    workspace_bytes: int = 0


class Rehearsal:
    """The allocator while a step is rehearsed. Nothing runs, so blocks need only be distinct."""

    def __init__(self, take_block: Callable[[int], int]) -> None:
        """`take_block` gives the address of new memory of that size."""
        self._take_block = take_block
        # By address: the sizes of all blocks, and the numbers of the allocations that hold some.
        self._capacities: dict[int, int] = {}
        self._numbers: dict[int, int] = {}

        self._sizes: list[int] = []
        # In order, an allocation's number, and whether it was made or freed then.
        self._events: list[tuple[int, bool]] = []

    def start_step(self) -> None:
        self._numbers, self._sizes, self._events = {}, [], []

    def allocate(self, size: int) -> int:
        free = [
            at for at, room in self._capacities.items() if room >= size and at not in self._numbers
        ]
        address = min(free, key=self._capacities.__getitem__) if free else self._take_block(size)
        self._capacities.setdefault(address, size)

        self._numbers[address] = len(self._sizes)
        self._events.append((len(self._sizes), True))
        self._sizes.append(size)
        return address

    def free(self, address: int) -> None:
        if address in self._numbers:
            self._events.append((self._numbers.pop(address), False))

    def allocation_at(self, address: int) -> tuple[int, int] | None:
        """The number and the size of the one that starts there, if it is still in use."""
        number = self._numbers.get(address)
        return None if number is None else (number, self._sizes[number])

    def workspace_bytes(self, plan: Plan) -> int:
        """What the step's other allocations need, beside the plan's results."""
        arena = Arena()
        starts = {}
        for number, is_made in self._events:
            if number in plan.results:
                continue
            if is_made:
                starts[number] = arena.allocate(self._sizes[number])
            else:
                arena.free(starts[number])
        return arena.peak


class Performance:
    """The allocator while one step is captured for good."""

    def __init__(self, plan: Plan, places: list[int], workspace: range) -> None:
        """`places` has the address of each result."""
        self._plan = plan
        self._places = places
        self._workspace = workspace
        self._arena = Arena()
        self._count = 0

    @property
    def has_overflowed(self) -> bool:
        return self._arena.peak > len(self._workspace)

    def allocate(self, size: int) -> int:
        planned_size, result = self._plan.results.get(self._count, (None, 0))
        self._count += 1

        if size == planned_size:
            return self._places[result]
        return self._workspace.start + self._arena.allocate(size)

    def free(self, address: int) -> None:
        self._arena.free(address - self._workspace.start)
