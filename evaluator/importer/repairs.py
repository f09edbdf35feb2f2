"""Answers failed admissions with a stricter rule or other inputs. The wrong set itself is never weakened."""

from dataclasses import dataclass
from typing import Any

from .analysis import Analysis
from .refusal import Refusal
from .screening import Variant

Json = dict[str, Any]

# The honest set is PyTorch alone, and other orders of summation have several times its error.
FIRST_MULTIPLE = 32
# A wrong answer's share of the limit varies from one admission to the next.
HEADROOM = 1.3
OTHER_INPUT = "the answer for another "
LOWER_PRECISION = "inputs rounded to "


@dataclass
class Tuning:
    multiple: int
    # The keys of the weights that the output does not depend on.
    inert: set[str]
    # For each profile that is left, the variant in use and then those not yet tried.
    profiles: dict[str, list[Variant]]

    def notes(self, analysis: Analysis) -> list[str]:
        notes = []
        if inert := [name for key, name in analysis.layout.names.items() if key in self.inert]:
            notes.append(
                f"Marked inert, since the output does not measurably depend on them: {', '.join(inert)}."
            )
        for name, (variant, *_) in self.profiles.items():
            if variant.change:
                notes.append(
                    f"The inputs of the profile {name} are {variant.change}, or wrong answers would pass."
                )
        for name in analysis.screening.profiles:
            if name not in self.profiles:
                notes.append(
                    f"The profile {name} is left out, since it cannot tell right answers from wrong ones."
                )
        if self.multiple < FIRST_MULTIPLE:
            notes.append(
                f"The limit is {self.multiple} times PyTorch's error, or the next lower precision would pass."
            )
        return notes


def mark_inert(analysis: Analysis, tuning: Tuning, failed: list[Json]) -> list[Json]:
    """Marks the weights that no profile shows. Returns the failures that are left."""
    for key in analysis.weights:
        own = [
            margin
            for margin in failed
            if margin["member"] == OTHER_INPUT + analysis.layout.names[key]
        ]
        if {margin["profile"] for margin in own} == tuning.profiles.keys():
            tuning.inert.add(key)
            failed = [margin for margin in failed if margin not in own]
    return failed


def tighten(analysis: Analysis, tuning: Tuning, failed: list[Json]) -> list[Json]:
    """Lowers the multiple as far as makes the next lower precision fail. Returns the failures that are left."""
    # With narrow operands, the error comes from rounding them and hardly from the order of summation.
    multiples = (16, 8) if analysis.precision in ("fp32", "fp64") else (16, 8, 4)
    before = tuning.multiple
    left = []
    for margin in failed:
        enough = [m for m in multiples if m < before and margin["share"] * before / m > HEADROOM]
        if enough and margin["member"].startswith(LOWER_PRECISION):
            tuning.multiple = min(tuning.multiple, enough[0])
        else:
            left.append(margin)
    return left


def repair(analysis: Analysis, tuning: Tuning, attempt: Json, last_chance: bool) -> None:
    cause = "; ".join(attempt["objections"][:3])
    failed = [margin for margin in attempt["margins"] if margin["honest"] == (margin["share"] > 1)]
    if not failed:
        raise Refusal(cause)
    # Where much passes, the inputs are at fault, and nothing can be learnt about a weight.
    if all(margin["member"].startswith((OTHER_INPUT, LOWER_PRECISION)) for margin in failed):
        failed = mark_inert(analysis, tuning, failed)
    weak = {margin["profile"] for margin in tighten(analysis, tuning, failed)}
    for name in weak & tuning.profiles.keys():
        tuning.profiles[name] = (
            [] if last_chance and tuning.profiles.keys() - weak else tuning.profiles[name][1:]
        )
    tuning.profiles = {name: variants for name, variants in tuning.profiles.items() if variants}
    if not tuning.profiles:
        raise Refusal(f"at every scale of the inputs that was tried, {cause}")


def tune(analysis: Analysis, attempts: list[Json]) -> Tuning:
    tuning = Tuning(
        FIRST_MULTIPLE, set(analysis.screening.inert), dict(analysis.screening.profiles)
    )
    for number, attempt in enumerate(attempts):
        repair(analysis, tuning, attempt, last_chance=number >= 2)
    return tuning
