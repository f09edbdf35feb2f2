"""Chooses profiles by trying them on the CPU, so that few admissions are spent on weak ones."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch

from .distribution import Distribution
from .measures import NOISE, VISIBLE, distance, error_of, is_sound, is_sparse, limit_for
from .refusal import Refusal
from .rehearsal import INPUT_ERRORS, Filling, Profile, Rehearsal, Values
from .runtime.selections import MOST_UNCHECKED_SHARE
from .tensor import Tensor
from .tracing import seeded_on
from .weights import weights_to_try

SIGNED = Distribution()
POSITIVE = Distribution(mean=0.5, std=0.49, uniform=True)
NEAR_ONE = Distribution(mean=1, std=0.01)
NEAR_TIES = Distribution(clusters=8)
# The elements of a cluster all round the same way, so a lower precision does not average out of a
# long sum.
CLUSTERED = Distribution(clusters=16, cluster_width=1e-5)

GAINS = (4, 1 / 4, 16, 1 / 16)
# With PyTorch's usual weights, each layer and its ReLU shrink the signal by this, so that a deep
# network's output is all bias.
WEIGHT_GAINS = (2.5, 4)
DRAWS_OF_EACH_FILLING = 3

# A profile in which ties leave more of an output unchecked would come near the reference's limit.
MOST_SCREENED_TIES = MOST_UNCHECKED_SHARE / 2

# An output with no larger element counts as zero.
NEGLIGIBLE = 1e-12


@dataclass
class Finding:
    """What came of trying one filling."""

    # Why it is of no use. Empty if it can be used.
    fault: str = ""
    # How many reasons there are to think that a wrong answer would pass.
    weaknesses: int = 0
    # The keys of the inputs and weights that had no effect on the output.
    ignored: frozenset[str] = frozenset()


def is_constant(rehearsal: Rehearsal, others: list[Values], expected: list[Any]) -> bool:
    """Whether other inputs give `expected` too, or it is all next to zero."""
    if all(result.abs().max() < NEGLIGIBLE for result in expected):
        return True
    return all(distance(rehearsal.run_wide(other), expected) < VISIBLE for other in others)


def effect_of(
    tensor: Tensor, rehearsal: Rehearsal, values: Values, others: list[Values], expected: list[Any]
) -> float:
    """How far the output moves when this input alone is taken from another draw."""
    effect = 0.0
    for other in others:
        swapped = values | {tensor.key: other[tensor.key]}
        effect = max(effect, distance(rehearsal.run_wide(swapped), expected))
        if effect > 100 * VISIBLE:
            break
    return effect


def hides_lower_precision(rehearsal: Rehearsal, draws: list[Values], limit: float) -> bool:
    """Whether inputs that are rounded to the next lower precision would stay within the limit."""
    if any(tensor.is_float and tensor.dtype.itemsize < 4 for tensor in rehearsal.inputs):
        return False
    if not any(tensor.is_float for tensor in rehearsal.inputs):
        return False

    errors = (error_of(rehearsal, each, rehearsal.run(rehearsal.coarse(each))) for each in draws)
    return all(error < limit for error in errors)


def has_too_many_ties(rehearsal: Rehearsal, values: Values, honest: list[Any]) -> bool:
    if not rehearsal.choices.has_hidden_ties or rehearsal.choices.leaves_unwritten:
        return False

    _, unchecked = rehearsal.expected_for(values, honest)
    return any(mask.double().mean() > MOST_SCREENED_TIES for mask in unchecked)


def examine_draws(rehearsal: Rehearsal, draws: list[Values], fixed: set[str]) -> Finding:
    values, *others = draws
    honest = rehearsal.run(values)
    expected = rehearsal.run_wide(values)

    if not is_sound(honest, expected):
        return Finding("its output is not finite")
    if is_constant(rehearsal, others, expected):
        return Finding("its output is constant, whatever the inputs")
    if has_too_many_ties(rehearsal, values, honest):
        return Finding("too much of its output depends on how ties are decided")

    arguments = [
        each for each in rehearsal.inputs if each.role == "input" and each.key not in fixed
    ]
    weights = weights_to_try([each for each in rehearsal.inputs if each.role == "weight"])
    effects = {}
    for tensor in arguments + weights:
        effects[tensor.key] = effect_of(tensor, rehearsal, values, others, expected)

    if all(effects[tensor.key] < VISIBLE for tensor in arguments):
        return Finding(f"its output ignores the input {arguments[0].label}")

    limit = limit_for(rehearsal, values)
    weaknesses = [
        hides_lower_precision(rehearsal, draws, limit),
        any(map(is_sparse, expected)),
        any(NOISE < effect < limit for effect in effects.values()),
        any(effects[tensor.key] < VISIBLE for tensor in arguments),
    ]
    ignored = frozenset(key for key, effect in effects.items() if effect <= NOISE)
    return Finding(weaknesses=sum(weaknesses), ignored=ignored)


def examine(rehearsal: Rehearsal, filling: Filling, fixed: set[str]) -> Finding:
    """`fixed` holds the keys of the inputs that are not expected to matter."""
    try:
        with seeded_on("cpu"):
            draws = [rehearsal.make_inputs(filling) for _ in range(DRAWS_OF_EACH_FILLING)]
            return examine_draws(rehearsal, draws, fixed)
    except Refusal as refusal:
        return Finding(str(refusal))
    except INPUT_ERRORS as error:
        return Finding(f"it fails on random inputs: {error}")


class Candidates:
    """The usable fillings of one profile: the strong ones in order, and then the least weak.

    Each is tried only when it is asked for, since most sources need no more than the first.
    """

    def __init__(self, rehearsal: Rehearsal, fillings: list[Filling], fixed: set[str]) -> None:
        # Of those tried so far.
        self.findings: list[Finding] = []
        self._found: list[Filling] = []
        self._search = self._best_first(rehearsal, fillings, fixed)

    def get(self, index: int) -> Filling | None:
        while len(self._found) <= index and (filling := next(self._search, None)):
            self._found.append(filling)
        return self._found[index] if index < len(self._found) else None

    def _best_first(
        self, rehearsal: Rehearsal, fillings: list[Filling], fixed: set[str]
    ) -> Iterator[Filling]:
        weak = []
        for filling in fillings:
            finding = examine(rehearsal, filling, fixed)
            self.findings.append(finding)

            if finding.weaknesses:
                weak.append((finding.weaknesses, filling))
            elif not finding.fault:
                yield filling

        weak.sort(key=lambda entry: entry[0])
        yield from (filling for _, filling in weak)


@dataclass
class Screening:
    """The profiles with which admission starts."""

    profiles: dict[str, Candidates]
    # The keys of the inputs that must not be negative.
    positive: list[str]
    # The keys of the inputs and weights that had no effect in any usable filling.
    inert: set[str]


def stays_sound(rehearsal: Rehearsal, profile: Profile) -> bool:
    try:
        for _ in range(DRAWS_OF_EACH_FILLING):
            values = rehearsal.make_inputs(Filling(profile))
            results = rehearsal.run(values)

            is_finite = all(result.isfinite().all() for result in results)
            if not is_finite and not is_sound(results, rehearsal.run_wide(values)):
                return False
    except INPUT_ERRORS:
        return False
    return True


def choose_signs(rehearsal: Rehearsal) -> Profile:
    """Gives both signs to as many inputs as can have them, and makes the others positive."""
    inputs = rehearsal.probe.having("input")
    keys = [each.key for each in inputs if each.is_float and each.origin.call is not None]

    all_signed = dict.fromkeys(keys, SIGNED)
    if stays_sound(rehearsal, all_signed):
        return all_signed

    profile = dict.fromkeys(keys, POSITIVE)
    for key in keys:
        if stays_sound(rehearsal, profile | {key: SIGNED}):
            profile[key] = SIGNED
    return profile


def with_signed_as(base: Profile, distribution: Distribution) -> Profile:
    """The positive inputs stay as they are."""
    return {key: distribution if own == SIGNED else own for key, own in base.items()}


def scaled(profile: Profile, gain: float) -> Filling:
    return Filling({key: own.times(gain) for key, own in profile.items()}, f"scaled by {gain:g}")


def with_larger_weights(
    rehearsal: Rehearsal, profile: Profile, gains: tuple[float, ...]
) -> list[Filling]:
    """One for each gain, or none if no weight is drawn by its fan-in."""
    if not any(weight.by_fan_in for weight in rehearsal.weights.values()):
        return []
    return [Filling(profile, f"met by weights of {gain:g} times the size", gain) for gain in gains]


def fillings_of(rehearsal: Rehearsal, profile: Profile, clustered: Profile) -> list[Filling]:
    fillings = [Filling(profile), *with_larger_weights(rehearsal, profile, WEIGHT_GAINS)]
    if profile:
        fillings.append(Filling(clustered, "clustered"))
        fillings += [scaled(profile, gain) for gain in GAINS]
    return fillings


def candidates(rehearsal: Rehearsal, base: Profile) -> dict[str, list[Filling]]:
    """For each profile, in order of preference."""
    # An index shows a lower precision only where values nearly tie, whatever their scale.
    near_ties = [Filling(with_signed_as(base, NEAR_TIES))]
    if not any(tensor.is_float for tensor in rehearsal.outputs):
        return {"plain": [Filling(base)]} | ({"near_ties": near_ties} if base else {})

    plain = fillings_of(rehearsal, base, with_signed_as(base, CLUSTERED))
    if not base:
        return {"plain": plain}
    plain.append(Filling(dict.fromkeys(base, NEAR_ONE), "close to 1"))

    varied = {}
    for key, own in base.items():
        varied[key] = dataclasses.replace(own, row_octaves=2, element_octaves=1)
    varied_scales = fillings_of(rehearsal, varied, with_signed_as(base, CLUSTERED.times(4)))

    profiles = {"plain": plain, "varied_scales": varied_scales}
    return profiles | ({"near_ties": near_ties} if rehearsal.choices.shown_in else {})


def check_repeatable(rehearsal: Rehearsal, profile: Profile) -> None:
    values = rehearsal.make_inputs(Filling(profile))
    first = rehearsal.run(values)
    second = rehearsal.run(values)

    for before, after in zip(first, second, strict=True):
        if not torch.equal(before.nan_to_num(), after.nan_to_num()):
            raise Refusal("its output is random: it differs between two calls with the same inputs")


def screen(rehearsal: Rehearsal, base: Profile, fixed: set[str]) -> Screening:
    """`base` is from choose_signs. Raises Refusal if no profile is usable."""
    check_repeatable(rehearsal, base)

    tried = {}
    for name, fillings in candidates(rehearsal, base).items():
        tried[name] = Candidates(rehearsal, fillings, fixed)

    profiles = {name: each for name, each in tried.items() if each.get(0)}
    findings = [finding for each in tried.values() for finding in each.findings]
    if not profiles:
        raise Refusal(findings[0].fault)

    ignored = [finding.ignored for finding in findings if not finding.fault]
    inert = set(frozenset.intersection(*ignored))
    positive = [key for key, own in base.items() if own == POSITIVE]
    return Screening(profiles, positive, inert)
