"""Lets intermediate tensors take turns in scratch, as they do in PyTorch's own allocator."""

from dataclasses import dataclass, field

from .steps import Allocation, Step

# A runner aligns each scratch tensor so, and so must each intermediate be.
ALIGNMENT = 256


@dataclass(eq=False)
class Slot:
    """One scratch tensor of the list.

    Each intermediate in it ends where the slot does. So a write just past any of them meets the
    slack that the judge checks.
    """

    bytes: int
    # For each intermediate, the timed steps during which it is in use.
    lives: list[range] = field(default_factory=list)

    def takes(self, size: int, life: range) -> bool:
        if (self.bytes - size) % ALIGNMENT != 0:
            return False
        return all(life.stop <= other.start or other.stop <= life.start for other in self.lives)


@dataclass(frozen=True)
class Berth:
    """Where an allocation lies."""

    slot: Slot
    start: int


def lives_of(prepare: list[Step], timed: list[Step]) -> dict[Allocation, range]:
    """For each allocation of scratch, in order of first use."""
    always = range(-1, len(timed) + 1)
    lives = {each: always for step in prepare for each in step.allocations if each.is_scratch}

    position_of = {step: position for position, step in enumerate(timed)}
    for position, step in enumerate(timed):
        for allocation in step.allocations:
            if not allocation.is_scratch:
                continue

            # A kernel may reach it through a pointer in memory, until the wrapper lets go of it.
            freed = position_of.get(allocation.freed_after, -1) if allocation.freed_after else -1
            last = max(position, freed) if allocation.is_freed else len(timed)

            known = lives.get(allocation, range(position, position))
            lives[allocation] = range(known.start, max(known.stop, last + 1))
    return lives


def side_by_side(allocations: list[Allocation]) -> dict[Allocation, Berth]:
    """All in one slot."""
    slot = Slot(bytes=0)
    berths = {}
    for allocation in allocations:
        start = -(-slot.bytes // ALIGNMENT) * ALIGNMENT
        berths[allocation] = Berth(slot, start)
        slot.bytes = start + allocation.bytes
    return berths


def taking_turns(lives: dict[Allocation, range]) -> dict[Allocation, Berth]:
    """In as few slots as their lives allow."""
    slots: list[Slot] = []
    berths = {}

    # From the largest down. The latest slots are the smallest, and fit best.
    for allocation in sorted(lives, key=lambda each: -each.bytes):
        life = lives[allocation]
        slot = next((each for each in reversed(slots) if each.takes(allocation.bytes, life)), None)
        if slot is None:
            slot = Slot(allocation.bytes)
            slots.append(slot)

        slot.lives.append(life)
        berths[allocation] = Berth(slot, slot.bytes - allocation.bytes)
    return berths


def assign_berths(prepare: list[Step], timed: list[Step]) -> dict[Allocation, Berth]:
    """For each allocation of scratch, in order of first use."""
    lives = lives_of(prepare, timed)

    # A deep network has more running statistics than a list has scratch tensors.
    statistics = [each for each in lives if each.is_statistic]
    intermediates = {each: life for each, life in lives.items() if not each.is_statistic}

    berths = side_by_side(statistics) | taking_turns(intermediates)
    return {allocation: berths[allocation] for allocation in lives}
