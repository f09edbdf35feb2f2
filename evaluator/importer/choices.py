"""Finds what a source leaves open: ties in its selections, and elements that it never writes."""

from dataclasses import dataclass
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from .measures import NOISE, distance
from .refusal import Refusal
from .rehearsal import INPUT_ERRORS, Filling, Rehearsal, Values
from .runtime.selections import (
    SELECTIONS,
    Choices,
    Deciding,
    Selection,
    differ,
)
from .tracing import seeded_on
from .watching import storage_of, tensors_in

DRAWS = 3

# Keys tie within this many times PyTorch's own error in them. That is mostly rounding for a narrow
# type, and mostly the order of summation for a wide one.
SLACK_OF_PRECISION = {"fp64": 32, "fp32": 32}
SLACK_OF_NARROW_TYPES = 4


@dataclass
class Seen:
    """One selection of a run."""

    selection: Selection
    # As they were then.
    keys: Any
    indices: Any
    is_used: bool = False


class Survey(TorchDispatchMode):  # type: ignore[misc]
    """Notes a run's selections, and whether their indices are used."""

    def __init__(self) -> None:
        super().__init__()
        self.seen: list[Seen] = []

    def __torch_dispatch__(
        self, operator: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        touched = set(map(storage_of, tensors_in([args, kwargs])))
        for each in self.seen:
            each.is_used |= storage_of(each.selection.indices) in touched

        if operator not in SELECTIONS:
            return operator(*args, **kwargs)

        selection = Selection(operator, args, kwargs)
        self.seen.append(Seen(selection, selection.rows.clone(), selection.indices.clone()))
        return selection.result


def find_unwritten(rehearsal: Rehearsal) -> None:
    """Tells the rehearsal's `choices`. Raises Refusal if all of an output is left unwritten."""
    values = rehearsal.make_inputs(Filling({}))

    def run_with(marks: bool) -> list[Any]:
        # A source that draws random numbers gets the same ones.
        with seeded_on("cpu"):
            return rehearsal.run(values, Deciding(Choices([]), {}, marks_unwritten=marks))

    try:
        unwritten = list(map(differ, run_with(marks=False), run_with(marks=True)))
    except INPUT_ERRORS:
        return

    for output, mask in zip(rehearsal.outputs, unwritten, strict=True):
        if mask.all():
            raise Refusal(f"its output {output.label} is made from memory that it never writes")
    rehearsal.choices.leaves_unwritten = any(mask.any() for mask in unwritten)


def holders_of(seen: Seen, rehearsal: Rehearsal, results: list[Any]) -> set[str]:
    """The names of the outputs that are the selection's indices."""
    indices = seen.indices.double().flatten()
    pairs = zip(rehearsal.choices.outputs, results, strict=True)
    return {name for name, result in pairs if torch.equal(result.flatten(), indices)}


def error_in_keys(own: Seen, wide: Seen) -> float:
    if own.keys.shape != wide.keys.shape:
        return 0

    error = distance([own.keys.double()], [wide.keys.double()])
    return error if NOISE < error < 1 else 0


def find_ties(rehearsal: Rehearsal, filling: Filling) -> None:
    """Tells the rehearsal's `choices` which selections matter, and where their indices go."""
    choices = rehearsal.choices
    errors: dict[int, float] = {}
    holders: dict[int, set[str]] = {}

    for _ in range(DRAWS):
        values = rehearsal.make_inputs(filling)
        own = Survey()
        results = rehearsal.run(rehearsal.as_declared(values), own)

        found = [holders_of(seen, rehearsal, results) for seen in own.seen]
        for seen, names in zip(own.seen, found, strict=True):
            seen.is_used |= bool(names)
        if not any(seen.is_used for seen in own.seen):
            return

        wide = surveyed_widely(rehearsal, values)
        for number, (seen, exact) in enumerate(zip(own.seen, wide.seen, strict=False)):
            error = error_in_keys(seen, exact)
            # A stable sort of exact keys has only one right order.
            if seen.is_used and (error > 0 or not seen.selection.is_stable):
                errors[number] = max(errors.get(number, 0), error)
                holders[number] = holders.get(number, found[number]) & found[number]

    multiple = SLACK_OF_PRECISION.get(rehearsal.precision, SLACK_OF_NARROW_TYPES)
    choices.slack = {number: float(f"{multiple * error:.2g}") for number, error in errors.items()}
    choices.shown_in = {number: min(names) for number, names in holders.items() if names}


def surveyed_widely(rehearsal: Rehearsal, values: Values) -> Survey:
    # The source may be run twice, if it insists on its own types.
    surveys: list[Survey] = []

    def begin() -> Survey:
        surveys.append(Survey())
        return surveys[-1]

    rehearsal.run_wide(values, begin)
    return surveys[-1]


def choice_notes(choices: Choices) -> list[str]:
    notes = []
    if choices.shown_in:
        names = ", ".join(choices.shown_in.values())
        notes.append(f"Where values tie, any valid choice of indices passes in {names}.")
    if choices.has_hidden_ties:
        notes.append("An element that depends on how a tie is decided is not checked.")
    if choices.leaves_unwritten:
        notes.append("The elements that the source never writes are not checked.")
    return notes
