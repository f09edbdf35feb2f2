"""Chooses profiles by trying them on the CPU, so that few admissions are spent on weak ones."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any

import torch

from .distribution import Distribution
from .refusal import Refusal
from .rehearsal import Profile, Rehearsal, Values, coarse
from .tracing import Tensor

SIGNED = Distribution()
POSITIVE = Distribution(mean=0.5, std=0.49, uniform=True)
NEAR_ONE = Distribution(mean=1, std=0.01)
NEAR_TIES = Distribution(clusters=8)
# The elements of a cluster all round the same way, so a lower precision does not average out of a
# long sum.
CLUSTERED = Distribution(clusters=16, cluster_width=1e-5)

GAINS = (4, 1 / 4, 16, 1 / 16)
VARIANTS_KEPT = 4
DRAWS_OF_EACH_VARIANT = 3

# Errors as shares of an element's scale: the least that a rule can see, and what float64 makes of
# no change at all.
VISIBLE = 1e-5
NOISE = 1e-9

# The rule's limit before any repair, in units of the honest set's error. That set is PyTorch alone,
# and other orders of summation have several times its error.
FIRST_MULTIPLE = 32

# An output with no larger element counts as zero.
NEGLIGIBLE = 1e-12
# Of an output's elements, at least this share must be large enough to be seen.
LEAST_VISIBLE_SHARE = 0.1
# Keeps an output of zeros from being divided by.
LEAST_SCALE = 1e-300

# What a source raises over inputs that it cannot take.
INPUT_ERRORS = (RuntimeError, ValueError, AssertionError)


@dataclass(frozen=True)
class Variant:
    """One way to fill a profile."""

    # By the keys of the floating-point inputs that are not weights.
    distributions: Profile
    # How it differs from the profile's first variant.
    change: str = ""


@dataclass
class Finding:
    """What came of trying one variant."""

    # Why it is of no use. Empty if it can be used.
    fault: str = ""
    # It would probably let a wrong answer pass.
    weak: bool = False
    # The keys of the weights that had no effect on the output.
    ignored: frozenset[str] = frozenset()


@dataclass
class Screening:
    """The profiles with which admission starts."""

    # For each profile, the best variants first.
    profiles: dict[str, list[Variant]]
    # The keys of the inputs that must not be negative.
    positive: list[str]
    # The keys of the weights that had no effect in any usable variant.
    inert: set[str]


def distance(actual: list[Any], expected: list[Any]) -> float:
    """The largest error in any output, as a share of its element's scale."""
    worst = 0.0
    for values, wanted in zip(actual, expected, strict=True):
        squares = wanted.square()
        scales = (squares + squares.mean()).sqrt().clamp_min(LEAST_SCALE)

        errors = (values - wanted).abs() / scales
        worst = max(worst, errors.nan_to_num(math.inf).max().item())
    return worst


def is_finite(results: list[Any]) -> bool:
    return all(result.isfinite().all() for result in results)


def is_sparse(result: Any) -> bool:
    """So much of it is next to nothing, or its rows so die away, that a dropped tile could pass."""
    typical = result.square().mean().sqrt()
    visible = torch.atleast_1d(result.abs() > VISIBLE * typical)

    middle = visible.shape[-1] // 2
    ends_of_rows = visible[..., middle:]
    return bool(visible.double().mean() < LEAST_VISIBLE_SHARE or not ends_of_rows.any())


def is_constant(rehearsal: Rehearsal, others: list[Values], expected: list[Any]) -> bool:
    """Whether other inputs give `expected` too, or it is all next to zero."""
    change = max(distance(rehearsal.run_wide(other), expected) for other in others)
    return change < VISIBLE or all(result.abs().max() < NEGLIGIBLE for result in expected)


def effect_of(
    tensor: Tensor, rehearsal: Rehearsal, values: Values, others: list[Values], expected: list[Any]
) -> float:
    """How far the output moves when this input alone is taken from another draw."""
    distances = []
    for other in others:
        swapped = values | {tensor.key: other[tensor.key]}
        distances.append(distance(rehearsal.run_wide(swapped), expected))
    return max(distances)


def hides_lower_precision(rehearsal: Rehearsal, draws: list[Values], honest_error: float) -> bool:
    """Whether inputs that are rounded to the next lower precision would stay within the limit."""
    errors = [distance(rehearsal.run(coarse(values)), rehearsal.run(values)) for values in draws]
    limit = max(FIRST_MULTIPLE * honest_error, VISIBLE)

    types = [tensor.dtype for tensor in rehearsal.inputs]
    has_narrow_operands = any(dtype.is_floating_point and dtype.itemsize < 4 for dtype in types)
    return not has_narrow_operands and max(errors) < limit


def examine(rehearsal: Rehearsal, variant: Variant, fixed: set[str]) -> Finding:
    draws = [rehearsal.make_inputs(variant.distributions) for _ in range(DRAWS_OF_EACH_VARIANT)]
    values, *others = draws
    honest = rehearsal.run(values)
    expected = rehearsal.run_wide(values)

    if not is_finite(honest + expected):
        return Finding("its output is not finite")
    if is_constant(rehearsal, others, expected):
        return Finding("its output is constant, whatever the inputs")

    varying = [tensor for tensor in rehearsal.inputs if tensor.key not in fixed]
    effects = {tensor: effect_of(tensor, rehearsal, values, others, expected) for tensor in varying}
    for tensor, effect in effects.items():
        if effect < VISIBLE and tensor.role == "input":
            return Finding(f"its output ignores the input {tensor.label}")

    hides_rounding = hides_lower_precision(rehearsal, draws, distance(honest, expected))
    has_sparse_output = any(map(is_sparse, expected))
    has_faint_weight = any(NOISE < effect < VISIBLE for effect in effects.values())

    ignored = frozenset(tensor.key for tensor, effect in effects.items() if effect <= NOISE)
    return Finding(weak=has_sparse_output or has_faint_weight or hides_rounding, ignored=ignored)


def stays_finite(rehearsal: Rehearsal, profile: Profile) -> bool:
    try:
        for _ in range(DRAWS_OF_EACH_VARIANT):
            results = rehearsal.run(rehearsal.make_inputs(profile))
            if not is_finite(results):
                return False
    except INPUT_ERRORS:
        return False
    return True


def choose_signs(rehearsal: Rehearsal) -> Profile:
    """Gives both signs to as many inputs as can have them, and makes the others positive."""
    keys = []
    for tensor in rehearsal.probe.having("input"):
        if tensor.dtype.is_floating_point and tensor.origin.call is not None:
            keys.append(tensor.key)

    all_signed = dict.fromkeys(keys, SIGNED)
    if stays_finite(rehearsal, all_signed):
        return all_signed

    profile = dict.fromkeys(keys, POSITIVE)
    for key in keys:
        if stays_finite(rehearsal, profile | {key: SIGNED}):
            profile[key] = SIGNED
    return profile


def with_signed_as(base: Profile, distribution: Distribution) -> Profile:
    """The positive inputs stay as they are."""
    return {key: distribution if own == SIGNED else own for key, own in base.items()}


def variants_of(profile: Profile, clustered: Profile) -> list[Variant]:
    variants = [Variant(profile), Variant(clustered, "clustered")]
    for gain in GAINS:
        scaled = {key: own.times(gain) for key, own in profile.items()}
        variants.append(Variant(scaled, f"scaled by {gain:g}"))
    return variants


def candidates(base: Profile, has_only_integer_outputs: bool) -> dict[str, list[Variant]]:
    """For each profile, in order of preference."""
    if has_only_integer_outputs:
        # An index shows a lower precision only where values nearly tie, whatever their scale.
        near_ties = with_signed_as(base, NEAR_TIES)
        return {"plain": [Variant(base)], "near_ties": [Variant(near_ties)]}

    plain = variants_of(base, with_signed_as(base, CLUSTERED))
    plain.append(Variant(dict.fromkeys(base, NEAR_ONE), "close to 1"))

    varied = {}
    for key, own in base.items():
        varied[key] = dataclasses.replace(own, row_octaves=2, element_octaves=1)
    varied_scales = variants_of(varied, with_signed_as(base, CLUSTERED.times(4)))

    return {"plain": plain, "varied_scales": varied_scales}


def check_repeatable(rehearsal: Rehearsal, profile: Profile) -> None:
    values = rehearsal.make_inputs(profile)
    first = rehearsal.run(values)
    second = rehearsal.run(values)

    for before, after in zip(first, second, strict=True):
        if not torch.equal(before.nan_to_num(), after.nan_to_num()):
            raise Refusal("its output is random: it differs between two calls with the same inputs")


def best_variants(
    rehearsal: Rehearsal, variants: list[Variant], fixed: set[str], findings: list[Finding]
) -> list[Variant]:
    """The strong ones, and then the weak. Appends to `findings` for each that it tries."""
    strong: list[Variant] = []
    weak: list[Variant] = []

    for variant in variants:
        if len(strong) == VARIANTS_KEPT:
            break

        try:
            finding = examine(rehearsal, variant, fixed)
        except INPUT_ERRORS as error:
            finding = Finding(f"it fails on random inputs: {error}")
        findings.append(finding)

        if not finding.fault:
            group = weak if finding.weak else strong
            group.append(variant)

    return (strong + weak)[:VARIANTS_KEPT]


def screen(rehearsal: Rehearsal, fixed: set[str]) -> Screening:
    """`fixed` is as Rehearsal.fixed_inputs gives it. Raises Refusal if no profile is usable."""
    base = choose_signs(rehearsal)
    check_repeatable(rehearsal, base)

    outputs = rehearsal.probe.having("output")
    has_only_integer_outputs = not any(tensor.dtype.is_floating_point for tensor in outputs)

    profiles = {}
    findings: list[Finding] = []
    for name, variants in candidates(base, has_only_integer_outputs).items():
        if best := best_variants(rehearsal, variants, fixed, findings):
            profiles[name] = best
    if not profiles:
        raise Refusal(findings[0].fault)

    ignored = [finding.ignored for finding in findings if not finding.fault]
    inert = set(frozenset.intersection(*ignored))
    positive = [key for key, own in base.items() if own == POSITIVE]
    return Screening(profiles, positive, inert)
