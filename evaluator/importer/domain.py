"""Finds a source's domain: how large and how small its inputs can be, by running it on such."""

import dataclasses
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import torch

from .distribution import Distribution
from .measures import distance, is_sound
from .refusal import Refusal
from .rehearsal import INPUT_ERRORS, Filling, Rehearsal
from .tensor import Tensor

# The largest sizes that are tried, in order. Only a source that has no scale of its own, such as a
# sum or a product, is given the first.
SIZES = (1e12, 1e6, 1e5, 1e4, 1e3, 1e2, 1e1)
# For a softmax of products. Beyond it, the usual exp2(score * scale - top * scale) overflows on the
# rounding error of its second product.
MOST_WITH_SCORES = 1e3
LEAST_WITHOUT_A_SCALE = 1e-12
# Any other is given inputs this much smaller than its own. Far below that, honest formulas such as
# 2 * sigmoid(2 * x) - 1 lose the relative accuracy that PyTorch's functions keep.
SHRINKING = 16

# A part of an input stands out by at most this. Beyond it, a norm or a saturating function turns
# the last bit of an input into the first of its output.
SPREAD = 256

# A stress launch seldom changes more weights than this at once.
WEIGHTS_AT_ONCE = 3
# Real sizes have longer sums than a rehearsal, and a kernel may square what PyTorch does not.
HEADROOM = 4
# A power of two, so that a source without a scale gives the same digits.
PROBING_GAIN = 64
SAME_DIGITS = 1e-4


@dataclass(frozen=True)
class Domain:
    """What is common to the inputs that stress launches may change."""

    inputs: list[Tensor]
    # Doubling an input only scales the output.
    has_no_scale: bool
    # The largest size at which the output stays finite, or 0 if that is only the profiles' own.
    most: float


def can_be_changed(tensor: Tensor, fixed: set[str]) -> bool:
    """Whether the judge's draw of it reaches the source. Made integers keep their structure."""
    if tensor.key in fixed:
        return False
    return tensor.origin.plain or (tensor.is_float and tensor.origin.call is not None)


def with_changed(rehearsal: Rehearsal, filling: Filling, changed: dict[str, Distribution]) -> Any:
    """New inputs, of which some have other distributions."""
    return rehearsal.make_inputs(dataclasses.replace(filling, overrides=changed))


def is_proportional(before: list[Any], after: list[Any]) -> bool:
    def normalised(results: list[Any]) -> list[Any]:
        return [result / result.abs().max() for result in results]

    return distance(normalised(after), normalised(before)) < SAME_DIGITS


def has_no_scale(rehearsal: Rehearsal, filling: Filling, keys: Iterable[str]) -> bool:
    values = rehearsal.make_inputs(filling)
    larger = values | {key: values[key].float().mul(PROBING_GAIN).to(values[key]) for key in keys}

    try:
        return is_proportional(rehearsal.run_wide(values), rehearsal.run_wide(larger))
    except (Refusal, *INPUT_ERRORS):
        return False


def stays_finite(rehearsal: Rehearsal, filling: Filling, keys: Iterable[str], most: float) -> bool:
    distributions = filling.with_weights(rehearsal.weights)
    changed = {}
    for key in keys:
        own = distributions.get(key, Distribution())
        changed[key] = own.times(HEADROOM * most / own.reach)

    try:
        values = with_changed(rehearsal, filling, changed)
        return is_sound(rehearsal.run(values), rehearsal.run_wide(values))
    except (Refusal, *INPUT_ERRORS):
        return False


def takes_equal_values(rehearsal: Rehearsal, filling: Filling, inputs: list[Tensor]) -> bool:
    """Whether the source can make its inputs from such draws, which a factorisation cannot."""
    try:
        with_changed(rehearsal, filling, {each.key: Distribution(std=0) for each in inputs})
    except INPUT_ERRORS:
        return False
    return True


def find_domain(rehearsal: Rehearsal, filling: Filling, fixed: set[str]) -> Domain | None:
    """None if the source's shapes could change with its values, or nothing can be changed."""
    inputs = [tensor for tensor in rehearsal.inputs if can_be_changed(tensor, fixed)]
    made = [tensor for tensor in inputs if not tensor.origin.plain]
    if made and not takes_equal_values(rehearsal, filling, made):
        inputs = [tensor for tensor in inputs if tensor.origin.plain]
    if not inputs or rehearsal.probe.host_reads:
        return None

    floats = [tensor for tensor in inputs if tensor.is_float]
    weights = [tensor.key for tensor in floats if tensor.role == "weight"]
    keys = [tensor.key for tensor in floats if tensor.role != "weight"] + weights[:WEIGHTS_AT_ONCE]

    # A softmax has a scale, even where it is so peaked that a gain changes nothing.
    has_scores = rehearsal.probe.has_scores
    scale_free = not has_scores and has_no_scale(rehearsal, filling, keys)

    sizes = list(SIZES if scale_free else SIZES[1:])
    if has_scores:
        sizes = [size for size in sizes if size <= MOST_WITH_SCORES]

    most = next((size for size in sizes if stays_finite(rehearsal, filling, keys, size)), 0)
    return Domain(inputs, scale_free, most)


def to_two_digits(value: float, rounding: Any) -> float:
    step = 10 ** (math.floor(math.log10(value)) - 1)
    return float(f"{rounding(value / step) * step:.2g}")


def magnitudes_of(domain: Domain, tensor: Tensor, drawn: list[Distribution]) -> list[float]:
    """`drawn` has the tensor's distribution in each profile, and the result holds them all."""
    limits = torch.finfo(tensor.dtype)

    reach = max(each.reach for each in drawn)
    most = max(domain.most, to_two_digits(reach, lambda digits: math.floor(digits + 1.001)))

    least = to_two_digits(min(each.size for each in drawn) / SHRINKING, math.floor)
    if domain.has_no_scale and domain.most == SIZES[0] and limits.max > domain.most:
        least = min(least, LEAST_WITHOUT_A_SCALE)
    return [least, min(most, limits.max)]


def keys_of(
    domain: Domain, tensor: Tensor, drawn: list[Distribution], by_fan_in: bool
) -> dict[str, Any]:
    """Those of the tensor's table in problem.toml."""
    if not tensor.is_float:
        return {}

    keys: dict[str, Any] = {"magnitudes": magnitudes_of(domain, tensor, drawn), "spread": SPREAD}
    if all(each.is_positive for each in drawn):
        keys["positive"] = True

    if by_fan_in:
        keys["structure"] = "each is then divided by the root of its fan-in"
    elif not tensor.origin.plain:
        keys["structure"] = "that holds for the random draw from which the source makes it"
    return keys
