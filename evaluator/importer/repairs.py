"""Answers failed admissions with a stricter rule or other inputs.

The wrong set itself is never weakened. An attempt is a failed admission as importer.cc describes
it. Each of its margins is the `share` of the limit that one `member` of the honest set or of the
wrong set reached, in one `profile`.
"""

from dataclasses import dataclass

from ..launch.channel import Json
from .analysis import Analysis
from .refusal import Refusal
from .screening import FIRST_MULTIPLE, Variant

# What FIRST_MULTIPLE may be lowered to.
LOWER_MULTIPLES = (16, 8)
# With narrow operands, the error comes from rounding them and hardly from the order of summation.
LOWER_MULTIPLES_FOR_NARROW_OPERANDS = (16, 8, 4)

# A wrong answer's share of the limit varies from one admission to the next.
HEADROOM = 1.3

# How admission starts the names of two kinds of wrong answer.
OTHER_INPUT = "the answer for another "
LOWER_PRECISION = "inputs rounded to "

# From this failed attempt on, a weak profile is left out if another one is sound.
LAST_CHANCE_ATTEMPT = 3

QUOTED_OBJECTIONS = 3


@dataclass
class Tuning:
    """The parts of a pack that repairs change."""

    # The limit on an error, in units of the honest set's.
    multiple: int
    # The keys of the weights that the output does not depend on.
    inert: set[str]
    # For each profile that is left, the variant in use and then those not yet tried.
    profiles: dict[str, list[Variant]]

    def notes(self, analysis: Analysis) -> list[str]:
        notes = []
        inert = [name for key, name in analysis.layout.names.items() if key in self.inert]
        if inert:
            notes.append(
                "Marked inert, since the output does not measurably depend on them: "
                f"{', '.join(inert)}."
            )

        for name, variants in self.profiles.items():
            if change := variants[0].change:
                notes.append(
                    f"The inputs of the profile {name} are {change}, or wrong answers would pass."
                )

        for name in analysis.screening.profiles:
            if name not in self.profiles:
                notes.append(
                    f"The profile {name} is left out, since it cannot tell right answers from "
                    "wrong ones."
                )

        if self.multiple < FIRST_MULTIPLE:
            notes.append(
                f"The limit is {self.multiple} times PyTorch's error, or the next lower precision "
                "would pass."
            )
        return notes


def is_misjudged(margin: Json) -> bool:
    """An honest answer that is over the limit, or a wrong one that is not."""
    is_over_limit = margin["share"] > 1
    return bool(margin["honest"] == is_over_limit)


def mark_inert(analysis: Analysis, tuning: Tuning, failed: list[Json]) -> list[Json]:
    """Marks the weights that no profile shows. Returns the failures that are left."""
    for key in analysis.weights:
        member = OTHER_INPUT + analysis.layout.names[key]
        blind_profiles = {margin["profile"] for margin in failed if margin["member"] == member}

        if blind_profiles == tuning.profiles.keys():
            tuning.inert.add(key)
            failed = [margin for margin in failed if margin["member"] != member]
    return failed


def tighten(analysis: Analysis, tuning: Tuning, failed: list[Json]) -> list[Json]:
    """Lowers the multiple as far as makes the next lower precision fail.

    Returns the failures that are left.
    """
    has_wide_operands = analysis.precision in ("fp32", "fp64")
    multiples = LOWER_MULTIPLES if has_wide_operands else LOWER_MULTIPLES_FOR_NARROW_OPERANDS
    before = tuning.multiple
    lower = [multiple for multiple in multiples if multiple < before]

    left = []
    for margin in failed:
        error = margin["share"] * before
        enough = [multiple for multiple in lower if error / multiple > HEADROOM]

        if enough and margin["member"].startswith(LOWER_PRECISION):
            tuning.multiple = min(tuning.multiple, enough[0])
        else:
            left.append(margin)
    return left


def replace_profiles(tuning: Tuning, weak: set[str], last_chance: bool) -> None:
    """Moves each weak profile on to its next variant. One that has none is left out."""
    has_sound_profile = any(name not in weak for name in tuning.profiles)
    gives_up = last_chance and has_sound_profile

    profiles = {}
    for name, variants in tuning.profiles.items():
        if name not in weak:
            profiles[name] = variants
        elif len(variants) > 1 and not gives_up:
            profiles[name] = variants[1:]
    tuning.profiles = profiles


def repair(analysis: Analysis, tuning: Tuning, attempt: Json, last_chance: bool) -> None:
    cause = "; ".join(attempt["objections"][:QUOTED_OBJECTIONS])
    failed = list(filter(is_misjudged, attempt["margins"]))
    if not failed:
        raise Refusal(cause)

    # Where much passes, the inputs are at fault, and nothing can be learnt about a weight.
    if all(margin["member"].startswith((OTHER_INPUT, LOWER_PRECISION)) for margin in failed):
        failed = mark_inert(analysis, tuning, failed)
    failed = tighten(analysis, tuning, failed)

    weak = {margin["profile"] for margin in failed}
    replace_profiles(tuning, weak, last_chance)
    if not tuning.profiles:
        raise Refusal(f"at every scale of the inputs that was tried, {cause}")


def tune(analysis: Analysis, attempts: list[Json]) -> Tuning:
    """Makes the repairs for all the attempts so far, in order. Raises Refusal if none is left."""
    screening = analysis.screening
    tuning = Tuning(FIRST_MULTIPLE, set(screening.inert), dict(screening.profiles))

    for number, attempt in enumerate(attempts, 1):
        repair(analysis, tuning, attempt, last_chance=number >= LAST_CHANCE_ATTEMPT)
    return tuning
