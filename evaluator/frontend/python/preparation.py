"""Chooses the untimed steps, from those of __init__ and of the first call.

A step is chosen if the timed steps need its result, and if that depends on weights and constants
alone. It is then performed before every turn, on that turn's weights.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from .report import Report
from .steps import Allocation, Step, allocations_in

KEPT_RESULT = (
    "this uses what the first call of the answer computed from its inputs. Every call gets new "
    "inputs, so a result cannot be kept for the next"
)


@dataclass(frozen=True)
class Spoilt:
    """Why an allocation's values cannot be made again before a turn."""

    # The step that cannot be performed, and what it wrote. None for the first call's inputs.
    origin: tuple[Step, Allocation] | None = None
    # Only a kernel's arguments are in doubt, since it may not have written them.
    is_certain: bool = True


def first_readers(steps: list[Step]) -> dict[Allocation, Step]:
    """Each allocation whose earlier values the steps may use, with the first step that does."""
    readers: dict[Allocation, Step] = {}
    overwritten: set[Allocation] = set()
    for step in steps:
        for allocation in step.allocations:
            uses_values = allocation in step.reads or allocation not in step.overwrites
            if uses_values and allocation not in overwritten:
                readers.setdefault(allocation, step)
        overwritten.update(step.overwrites)
    return readers


def uses_by_kernel(step: Step) -> Iterator[tuple[int, int, Allocation]]:
    """For a launch: its kernel, with the position of each argument and what that points to."""
    launch = step.fields["launch"]
    for position, argument in enumerate(launch.get("arguments", [])):
        for allocation in allocations_in(argument):
            yield launch["kernel"], position, allocation


class Preparation:
    """Works that out for one list. `steps` has the result, in order.

    Making one refuses timed steps that read what cannot be prepared.
    """

    def __init__(
        self, earlier: list[Step], declared: list[Step], timed: list[Step], report: Report
    ) -> None:
        """`declared` are the steps of a function `prepare`, which come next and are all kept."""
        self._report = report
        self._later = declared + timed
        self._needed = first_readers(self._later)
        self._spoilt: dict[Allocation, Spoilt] = {}

        repeatable = list(self._repeatable(earlier))
        self._refuse_spoilt_reads()
        self.steps = self._needed_among(repeatable) + declared

    def _repeatable(self, earlier: list[Step]) -> Iterator[Step]:
        """Gives the steps that depend on nothing spoilt, and notes what the others spoil."""
        has_values: set[Allocation] = set()

        for step in earlier:
            # Whatever __init__ puts into a parameter, the problem's weight takes its place.
            written = [allocation for allocation in step.writes if allocation.index is None]
            cause = self._cause(step)

            for allocation in written:
                if cause is None:
                    has_values.add(allocation)
                    if allocation in step.overwrites:
                        self._spoilt.pop(allocation, None)
                elif step.objection:
                    self._spoilt[allocation] = Spoilt((step, allocation))
                elif allocation.is_statistic:
                    continue
                elif allocation in step.overwrites:
                    self._spoilt[allocation] = cause
                elif allocation not in has_values or allocation not in self._needed:
                    # Otherwise it is a table or a state, which each turn gets as it was at first.
                    self._spoilt.setdefault(allocation, Spoilt(cause.origin, is_certain=False))

            if cause is None and written:
                yield step

    def _cause(self, step: Step) -> Spoilt | None:
        uses_first_inputs = any(each.of_first_call for each in step.allocations)
        if step.objection or step.updates_statistic or uses_first_inputs:
            return Spoilt()
        return next((self._spoilt[each] for each in step.reads if each in self._spoilt), None)

    def _refuse_spoilt_reads(self) -> None:
        for allocation, reader in self._needed.items():
            spoilt = Spoilt() if allocation.of_first_call else self._spoilt.get(allocation)
            if spoilt is None:
                continue

            # A kernel may just be reusing its buffer. If not, it finds poison there.
            is_read = allocation in reader.reads and not reader.is_launch
            if spoilt.origin is None and (is_read or allocation.of_first_call):
                self._report.refuse("FORBIDDEN", KEPT_RESULT, reader.where, exact=True)

            if spoilt.origin is not None and (is_read or spoilt.is_certain):
                step, made = spoilt.origin
                cause = f"this uses the result of {step.caller}, which {step.objection}"
                self._report.refuse(
                    "INVALID_PLAN", made.objection or cause, reader.where, exact=True
                )

    def _needed_among(self, steps: list[Step]) -> list[Step]:
        # Any kernel can read a variable without being given it.
        overwritten = {each for step in self._later for each in step.overwrites}
        variables = {each for step in steps for each in step.writes if each.variable is not None}
        needed = (self._needed.keys() | (variables - overwritten)) - self._spoilt.keys()

        later_uses = {use for step in self._later if step.is_launch for use in uses_by_kernel(step)}

        chosen = []
        for step in reversed(steps):
            written = set(step.writes)
            if step.is_launch:
                # A launch that the timed steps repeat was only a warm-up.
                written = {use[2] for use in uses_by_kernel(step) if use not in later_uses}

            if any(each.index is None and each in needed for each in written):
                chosen.append(step)
                needed = (needed - set(step.overwrites)) | set(step.reads)
        return chosen[::-1]
