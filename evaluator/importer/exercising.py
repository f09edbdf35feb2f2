"""Removes each operator of a source in turn, and looks for inputs on which that shows.

On tame inputs a clamp is idle, and a kernel without it would pass.
"""

import dataclasses
import functools
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from .cases import spread
from .measures import distance, is_sound, limit_for
from .refusal import Refusal
from .rehearsal import INPUT_ERRORS, Filling, Rehearsal
from .runtime.removal import Removal, Site, Sites, Without, can_stand_for
from .screening import Candidates, scaled, with_larger_weights
from .source import Source
from .watching import storage_of

# These only move values, or make new ones of the same shape.
NOT_OPERATORS = """
    to type type_as float double half bfloat16 clone copy contiguous reshape flatten detach repeat
    dropout dropout1d dropout2d dropout3d empty_like zeros_like ones_like full_like getitem
"""

# Of a whole network's, so many are tried, from its first to its last.
MAX_REMOVALS = 48
# Admission proves that so many fail. Each costs a launch in every profile.
MAX_PROVEN = 16
MAX_NEW_PROFILES = 3

# A removal counts as seen at this many times the limit, which is only an estimate.
MARGIN = 4

# For the inputs, from the mildest on.
GAINS = (8, 1 / 16, 64, 1 / 512, 512, 1 / 16384, 16384)
WEIGHT_GAINS = (8, 64)


@dataclass
class Exercise:
    """What it takes for each operator to matter."""

    # The profiles to add, by name.
    profiles: dict[str, Candidates] = field(default_factory=dict)
    # By the name of a wrong variant: a removal that some profile shows.
    proven: dict[str, Removal] = field(default_factory=dict)
    # The operators that no profile shows, and how many were not tried.
    idle: list[str] = field(default_factory=list)
    untried: int = 0


class Finder(TorchFunctionMode):  # type: ignore[misc]
    """Lists the ways in which an argument could take the place of a result."""

    def __init__(self) -> None:
        super().__init__()
        self._sites = Sites()
        # Those that suit every call at the site.
        self._by_site: dict[Site, list[Removal]] = {}

    @property
    def removals(self) -> list[Removal]:
        return [removal for removals in self._by_site.values() for removal in removals]

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        site = self._sites.of(function)
        versions = [each._version if torch.is_tensor(each) else None for each in args]
        result = function(*args, **kwargs or {})
        if site is None or site.name in NOT_OPERATORS.split():
            return result

        found = []
        for place, argument in enumerate(args):
            if not can_stand_for(argument, result) or not result.is_floating_point():
                continue

            in_place = argument is result and argument._version != versions[place]
            if in_place or not any(is_view_of(result, each) for each in args):
                found.append(Removal(*site, place, in_place))

        earlier = self._by_site.get(site, found)
        self._by_site[site] = [removal for removal in earlier if removal in found]
        return result


def is_view_of(result: Any, argument: Any) -> bool:
    return torch.is_tensor(argument) and storage_of(argument) is storage_of(result)


def name_of(removal: Removal, source: Source) -> str:
    """Such as "the second clamp at layer.py:12"."""
    ordinals = ("", "second ", "third ")
    ordinal = ordinals[removal.number] if removal.number < len(ordinals) else "later "
    return f"the {ordinal}{removal.name} at {source.place(removal.line)}"


def seen_in(rehearsal: Rehearsal, filling: Filling, removals: list[Removal]) -> list[Removal]:
    """Those that make the output wrong for one draw from the filling."""
    try:
        values = rehearsal.make_inputs(filling)
        expected = rehearsal.run_wide(values)
        if not is_sound(rehearsal.run(values), expected):
            return []

        least = MARGIN * limit_for(rehearsal, values)
        seen = []
        for removal in removals:
            without = rehearsal.run_wide(values, functools.partial(Without, removal))
            if distance(without, expected) > least:
                seen.append(removal)
        return seen
    except (Refusal, *INPUT_ERRORS):
        return []


def runs_without(rehearsal: Rehearsal, filling: Filling, removals: list[Removal]) -> list[Removal]:
    """An operator without which the source fails is not idle, and makes no variant."""
    values = rehearsal.make_inputs(filling)

    running = []
    for removal in removals:
        try:
            rehearsal.run(values, Without(removal))
            running.append(removal)
        except (Refusal, *INPUT_ERRORS):
            continue
    return running


def harsher_fillings(rehearsal: Rehearsal, plain: Filling) -> list[Filling]:
    fillings = []
    for gain in GAINS if plain.distributions else ():
        changed = scaled(plain.distributions, gain)
        fillings.append(dataclasses.replace(changed, weight_gain=plain.weight_gain))

    return fillings + with_larger_weights(rehearsal, plain.distributions, WEIGHT_GAINS)


def without(removals: list[Removal], others: list[Removal]) -> list[Removal]:
    return [removal for removal in removals if removal not in others]


def exercise(
    source: Source, rehearsal: Rehearsal, fillings: list[Filling], fixed: set[str]
) -> Exercise:
    """`fillings` are those of the profiles so far, and `fixed` is as screening has it."""
    finder = Finder()
    rehearsal.run(rehearsal.make_inputs(fillings[0]), finder)
    found = [removal for removal in finder.removals if source.place(removal.line)]

    tried = spread(found, MAX_REMOVALS)
    result = Exercise(untried=len(found) - len(tried))
    removals = idle = runs_without(rehearsal, fillings[0], tried)
    for filling in fillings:
        idle = without(idle, seen_in(rehearsal, filling, idle)) if idle else []
    hard_to_see = idle

    for filling in harsher_fillings(rehearsal, fillings[0]):
        if not idle or len(result.profiles) == MAX_NEW_PROFILES:
            break

        seen = seen_in(rehearsal, filling, idle)
        profile = Candidates(rehearsal, [filling], fixed)
        if seen and profile.get(0) and not profile.findings[0].weaknesses:
            result.profiles[f"extreme_{len(result.profiles) + 1}"] = profile
            idle = without(idle, seen)

    # Those that were hard to see are the likeliest to be idle at other sizes.
    for removal in without(hard_to_see, idle) + without(removals, hard_to_see):
        if len(result.proven) < MAX_PROVEN:
            result.proven.setdefault(f"without {name_of(removal, source)}", removal)

    result.idle = list(dict.fromkeys(name_of(removal, source) for removal in idle))
    return result
