"""Chooses profiles by trying them on the CPU, so that few admissions are spent on weak ones."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any

import torch

from .distribution import Distribution
from .refusal import Refusal
from .rehearsal import Rehearsal, coarse

SIGNED = Distribution()
POSITIVE = Distribution(mean=0.5, std=0.49, uniform=True)
# The elements of a cluster all round the same way, so a lower precision does not average out of a long sum.
CLUSTERED = Distribution(clusters=16, cluster_width=1e-5)
GAINS = (4, 1 / 4, 16, 1 / 16)
VARIANTS_KEPT = 4
# Errors as shares of an element's scale: the least that a rule can see, and what float64 makes of no change at all.
VISIBLE = 1e-5
NOISE = 1e-9


@dataclass(frozen=True)
class Variant:
    """One way to fill a profile."""

    # By the keys of the floating-point inputs that are not weights.
    distributions: dict[str, Distribution]
    # How it differs from the profile's first variant.
    change: str = ""


@dataclass
class Finding:
    fault: str = ""
    weak: bool = False
    ignored: frozenset[str] = frozenset()


@dataclass
class Screening:
    # For each profile, the best variants first.
    profiles: dict[str, list[Variant]]
    positive: list[str]
    inert: set[str]


def distance(actual: list[Any], expected: list[Any]) -> float:
    worst = 0.0
    for a, e in zip(actual, expected, strict=True):
        scale = (e.square() + e.square().mean()).sqrt().clamp_min(1e-300)
        worst = max(worst, ((a - e).abs() / scale).nan_to_num(math.inf).max().item())
    return worst


def is_finite(results: list[Any]) -> bool:
    return all(result.isfinite().all() for result in results)


def is_sparse(result: Any) -> bool:
    """So much of it is next to nothing, or its rows so die away, that a dropped tile could pass."""
    seen = torch.atleast_1d(result.abs() > VISIBLE * result.square().mean().sqrt())
    return bool(seen.double().mean() < 0.1 or not seen[..., seen.shape[-1] // 2 :].any())


def examine(rehearsal: Rehearsal, variant: Variant, fixed: set[str]) -> Finding:
    values, *others = (rehearsal.generate(rehearsal.draw(variant.distributions)) for _ in range(3))
    honest, expected = rehearsal.run(values), rehearsal.run_wide(values)
    if not is_finite(honest + expected):
        return Finding("its output is not finite")
    if max(distance(rehearsal.run_wide(other), expected) for other in others) < VISIBLE or all(
        result.abs().max() < 1e-12 for result in expected
    ):
        return Finding("its output is constant, whatever the inputs")
    effects = {
        tensor: max(
            distance(rehearsal.run_wide(values | {tensor.key: o[tensor.key]}), expected)
            for o in others
        )
        for tensor in rehearsal.inputs
        if tensor.key not in fixed
    }
    for tensor, effect in effects.items():
        if effect < VISIBLE and tensor.role == "input":
            return Finding(f"its output ignores the input {tensor.label}")
    needed = max(32 * distance(honest, expected), VISIBLE)
    lowered = max(
        distance(rehearsal.run(coarse(drawn)), rehearsal.run(drawn)) for drawn in (values, *others)
    )
    narrow = any(
        tensor.dtype.is_floating_point and tensor.dtype.itemsize < 4 for tensor in rehearsal.inputs
    )
    weak = (
        any(map(is_sparse, expected))
        or any(NOISE < effect < VISIBLE for effect in effects.values())
        or (not narrow and lowered < needed)
    )
    return Finding(
        weak=weak,
        ignored=frozenset(tensor.key for tensor, effect in effects.items() if effect <= NOISE),
    )


def choose_signs(rehearsal: Rehearsal) -> dict[str, Distribution]:
    def works(profile: dict[str, Distribution]) -> bool:
        try:
            return all(
                is_finite(rehearsal.run(rehearsal.generate(rehearsal.draw(profile))))
                for _ in range(3)
            )
        except (RuntimeError, ValueError, AssertionError):
            return False

    keys = [
        t.key
        for t in rehearsal.probe.having("input")
        if t.dtype.is_floating_point and t.origin.call is not None
    ]
    if works(profile := dict.fromkeys(keys, SIGNED)):
        return profile
    profile = dict.fromkeys(keys, POSITIVE)
    for key in keys:
        if works(profile | {key: SIGNED}):
            profile[key] = SIGNED
    return profile


def candidates(base: dict[str, Distribution], exact: bool) -> dict[str, list[Variant]]:
    """For each profile, in order of preference."""

    def signed_as(distribution: Distribution) -> dict[str, Distribution]:
        return {key: distribution if own == SIGNED else own for key, own in base.items()}

    def variants(profile: dict[str, Distribution], clustered: Distribution) -> list[Variant]:
        scaled = [
            Variant({key: own.times(gain) for key, own in profile.items()}, f"scaled by {gain:g}")
            for gain in GAINS
        ]
        return [Variant(profile), Variant(signed_as(clustered), "clustered"), *scaled]

    if exact:
        # An index shows a lower precision only where values nearly tie, whatever their scale.
        return {
            "plain": [Variant(base)],
            "near_ties": [Variant(signed_as(Distribution(clusters=8)))],
        }
    varied = {
        key: dataclasses.replace(own, row_octaves=2, element_octaves=1) for key, own in base.items()
    }
    near_one = Variant(dict.fromkeys(base, Distribution(mean=1, std=0.01)), "close to 1")
    return {
        "plain": [*variants(base, CLUSTERED), near_one],
        "varied_scales": variants(varied, CLUSTERED.times(4)),
    }


def screen(rehearsal: Rehearsal, fixed: set[str]) -> Screening:
    base = choose_signs(rehearsal)
    values = rehearsal.generate(rehearsal.draw(base))
    first = rehearsal.run(values)
    if not all(
        torch.equal(a.nan_to_num(), b.nan_to_num())
        for a, b in zip(first, rehearsal.run(values), strict=True)
    ):
        raise Refusal("its output is random: it differs between two calls with the same inputs")
    profiles: dict[str, list[Variant]] = {}
    findings: list[Finding] = []
    exact = not any(tensor.dtype.is_floating_point for tensor in rehearsal.probe.having("output"))
    for name, variants in candidates(base, exact).items():
        strong: list[Variant] = []
        weak: list[Variant] = []
        for variant in variants:
            if len(strong) == VARIANTS_KEPT:
                break
            try:
                findings.append(examine(rehearsal, variant, fixed))
            except (RuntimeError, ValueError, AssertionError) as error:
                findings.append(Finding(f"it fails on random inputs: {error}"))
            if not findings[-1].fault:
                (weak if findings[-1].weak else strong).append(variant)
        if strong or weak:
            profiles[name] = (strong + weak)[:VARIANTS_KEPT]
    if not profiles:
        raise Refusal(findings[0].fault)
    inert = frozenset.intersection(*(finding.ignored for finding in findings if not finding.fault))
    return Screening(profiles, [key for key, own in base.items() if own == POSITIVE], set(inert))
