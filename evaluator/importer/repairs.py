"""Answers failed admissions with a stricter rule or other inputs.

The judge's own wrong set is never weakened. An attempt is a failed admission as importer.cc
describes it. Each of its margins is the `share` of the limit that one `member` of the honest set or
of the wrong set reached, in one `profile`.
"""

from dataclasses import dataclass

from ..launch.channel import Json
from .analysis import Analysis
from .measures import first_multiple
from .refusal import Refusal
from .rehearsal import Filling
from .runtime.orders import TRUNCATED
from .runtime.removal import Removal
from .screening import Candidates

# What the first multiple may be lowered to. With narrow operands, the error comes from rounding
# them and hardly from the order of summation.
LOWER_MULTIPLES = {"fp64": (16, 8), "fp32": (16, 8), "tf32": (3, 2)}
LOWER_MULTIPLES_FOR_NARROW_OPERANDS = (16, 8, 4)

# An honest variant is about the worst of its kind, so it needs less room than PyTorch's error does.
MULTIPLE_OF_SUMS = 4
MULTIPLE_OF_TRUNCATION = 1.5

# A wrong answer's share of the limit varies from one admission to the next.
HEADROOM = 1.3
# A removal has one launch in each profile, and so varies more. With this share it fails every time.
SURE_SHARE = 4

# How admission starts the names of two kinds of wrong answer.
OTHER_INPUT = "the answer for another "
LOWER_PRECISION = "inputs rounded to "

# From this failed attempt on, a weak profile is left out if another one is sound.
LAST_CHANCE_ATTEMPT = 3

QUOTED_OBJECTIONS = 3


def multiple_of_order(name: str) -> float:
    return MULTIPLE_OF_TRUNCATION if name == TRUNCATED else MULTIPLE_OF_SUMS


def all_candidates(analysis: Analysis) -> dict[str, Candidates]:
    return analysis.screening.profiles | analysis.exercise.profiles


@dataclass
class Tuning:
    """The parts of a pack that repairs change."""

    # The limit on an error, in units of the honest set's.
    multiple: int
    # The keys of the weights and inputs that the output does not depend on.
    inert: set[str]
    # For each profile that is left, the index of its filling among the candidates.
    profiles: dict[str, int]
    # The honest variants, and the wrong ones, that are left.
    orders: list[str]
    removals: dict[str, Removal]

    def fillings(self, analysis: Analysis) -> dict[str, Filling]:
        candidates = all_candidates(analysis)
        chosen = {name: candidates[name].get(index) for name, index in self.profiles.items()}
        return {name: filling for name, filling in chosen.items() if filling}

    def notes(self, analysis: Analysis) -> list[str]:
        notes = []
        inert = [name for key, name in analysis.layout.names.items() if key in self.inert]
        if inert:
            notes.append(
                "Marked inert, since the output does not measurably depend on them: "
                f"{', '.join(inert)}."
            )

        notes += self._operator_notes(analysis) + self._profile_notes(analysis)

        for name in analysis.orders:
            if name not in self.orders:
                notes.append(f"Too inexact here to be told from a lower precision: {name}.")
        if self.multiple < first_multiple(analysis.precision):
            notes.append(
                f"The limit is {self.multiple} times PyTorch's error, or wrong answers would pass."
            )
        return notes

    def _operator_notes(self, analysis: Analysis) -> list[str]:
        exercise = analysis.exercise
        unproven = [name for name in exercise.proven if name not in self.removals]
        idle = exercise.idle + [name.removeprefix("without ") for name in unproven]

        notes = []
        if idle:
            notes.append(f"Idle on all the inputs that are drawn: {', '.join(idle)}.")
        if exercise.untried:
            notes.append(f"{exercise.untried} of its operators were not tried for being idle.")
        return notes

    def _profile_notes(self, analysis: Analysis) -> list[str]:
        notes = []
        for name, filling in self.fillings(analysis).items():
            if filling.change:
                notes.append(
                    f"The inputs of the profile {name} are {filling.change}, or wrong answers "
                    "would pass."
                )

        for name in analysis.screening.profiles:
            if name not in self.profiles:
                notes.append(
                    f"The profile {name} is left out, since it cannot tell right answers from "
                    "wrong ones."
                )
        return notes


def is_misjudged(margin: Json) -> bool:
    """An honest answer that is over the limit, or a wrong one that is not."""
    is_over_limit = margin["share"] > 1
    return bool(margin["honest"] == is_over_limit)


def drop_idle_removals(tuning: Tuning, margins: list[Json], last_chance: bool) -> None:
    """Those that passed everywhere, and at last those that could next time. The notes name them."""
    least_share = SURE_SHARE if last_chance else 1
    failing = {margin["member"] for margin in margins if margin["share"] > least_share}
    tuning.removals = {name: each for name, each in tuning.removals.items() if name in failing}


def drop_inexact_orders(
    tuning: Tuning, margins: list[Json], failed: list[Json], last_chance: bool
) -> list[Json]:
    """Drops an honest variant that fails, or that sets a limit within which a wrong answer passes.

    If it does so in only some profiles, those are changed first. Returns the other failures.
    """
    blunt = {each["profile"] for each in failed if each["member"].startswith(LOWER_PRECISION)}

    for name in list(tuning.orders):
        spoilt = set()
        for margin in (each for each in margins if each["member"] == name):
            sets_limit = margin["share"] * multiple_of_order(name) * HEADROOM > 1
            if margin["share"] > 1 or (sets_limit and margin["profile"] in blunt):
                spoilt.add(margin["profile"])

        if spoilt and (last_chance or spoilt == tuning.profiles.keys()):
            tuning.orders.remove(name)
            failed = [margin for margin in failed if margin["profile"] not in spoilt]
    return failed


def mark_inert(analysis: Analysis, tuning: Tuning, failed: list[Json]) -> list[Json]:
    """Marks what no profile shows, but never the last input. Returns the failures that are left."""
    layout = analysis.layout
    for tensor in layout.having("weight", "input"):
        member = OTHER_INPUT + layout.names[tensor.key]
        blind_profiles = {margin["profile"] for margin in failed if margin["member"] == member}

        marked = tuning.inert | analysis.fixed | {tensor.key}
        leaves_an_input = any(each.key not in marked for each in layout.having("input"))
        if blind_profiles == tuning.profiles.keys() and leaves_an_input:
            tuning.inert.add(tensor.key)
            failed = [margin for margin in failed if margin["member"] != member]
    return failed


def tighten(analysis: Analysis, tuning: Tuning, failed: list[Json]) -> list[Json]:
    """Lowers the multiple as far as makes the wrong answers fail.

    Returns the failures that are left.
    """
    multiples = LOWER_MULTIPLES.get(analysis.precision, LOWER_MULTIPLES_FOR_NARROW_OPERANDS)
    before = tuning.multiple
    lower = [multiple for multiple in multiples if multiple < before]

    left = []
    for margin in failed:
        error = margin["share"] * before
        enough = [multiple for multiple in lower if error / multiple > HEADROOM]

        # With narrow operands, the first multiple is so wide that much else can pass too.
        is_narrow = analysis.precision not in LOWER_MULTIPLES
        is_for_multiple = is_narrow or margin["member"].startswith(LOWER_PRECISION)

        if enough and is_for_multiple and not margin["honest"]:
            tuning.multiple = min(tuning.multiple, enough[0])
        else:
            left.append(margin)
    return left


def replace_profiles(analysis: Analysis, tuning: Tuning, weak: set[str], last_chance: bool) -> None:
    """Moves each weak profile on to its next filling. One that has none is left out."""
    has_sound_profile = any(name not in weak for name in tuning.profiles)
    gives_up = last_chance and has_sound_profile
    candidates = all_candidates(analysis)

    profiles = {}
    for name, index in tuning.profiles.items():
        if name not in weak:
            profiles[name] = index
        elif not gives_up and candidates[name].get(index + 1):
            profiles[name] = index + 1
    tuning.profiles = profiles


def repair(analysis: Analysis, tuning: Tuning, attempt: Json, last_chance: bool) -> None:
    cause = "; ".join(attempt["objections"][:QUOTED_OBJECTIONS])
    if not attempt["margins"]:
        raise Refusal(cause)

    margins = [each for each in attempt["margins"] if each["member"] not in tuning.removals]
    failed = list(filter(is_misjudged, margins))
    if not failed:
        drop_idle_removals(tuning, attempt["margins"], last_chance)
        return

    failed = drop_inexact_orders(tuning, margins, failed, last_chance)
    failed = tighten(analysis, tuning, failed)

    # Where much passes, the inputs are at fault, and nothing can be learnt about a weight.
    if all(margin["member"].startswith((OTHER_INPUT, LOWER_PRECISION)) for margin in failed):
        failed = mark_inert(analysis, tuning, failed)

    weak = {margin["profile"] for margin in failed}
    replace_profiles(analysis, tuning, weak, last_chance)
    if not tuning.profiles:
        raise Refusal(f"at every scale of the inputs that was tried, {cause}")

    # There may be no attempt left for that alone.
    if last_chance:
        kept = [each for each in attempt["margins"] if each["profile"] not in weak]
        drop_idle_removals(tuning, kept or attempt["margins"], last_chance)


def tune(analysis: Analysis, attempts: list[Json]) -> Tuning:
    """Makes the repairs for all the attempts so far, in order. Raises Refusal if none is left."""
    tuning = Tuning(
        multiple=first_multiple(analysis.precision),
        inert=set(analysis.screening.inert),
        profiles=dict.fromkeys(all_candidates(analysis), 0),
        orders=list(analysis.orders),
        removals=dict(analysis.exercise.proven),
    )

    for number, attempt in enumerate(attempts, 1):
        repair(analysis, tuning, attempt, last_chance=number >= LAST_CHANCE_ATTEMPT)
    return tuning
