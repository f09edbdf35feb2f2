"""Learns from a few small instances of a module how to draw its weights."""

import math
from dataclasses import dataclass
from typing import Any

import torch

from ..problem import limits
from .cases import spread
from .distribution import Distribution
from .runtime import support
from .source import Source
from .tensor import Tensor
from .tracing import Trace, state_of

INSTANCES = 4

# So many values are hardly all positive by chance.
VALUES_TO_SHOW_SIGN = 16
# A positive weight is drawn within this share of its mean, so that it stays positive.
MAX_POSITIVE_SPREAD = 0.9

# A mean that is within so many standard errors of 0 is taken for 0.
STANDARD_ERRORS = 4

# The usual initialisers divide a gain between these two by the root of the fan-in. Weights that
# vary more than the third are taken to be drawn at a fixed scale.
LEAST_GAIN = 0.4
MAX_GAIN = 2
MAX_STD_BY_FAN_IN = 0.6


@dataclass(frozen=True)
class Weight:
    """How one of a module's tensors is drawn on every turn."""

    distribution: Distribution
    # The generator divides it by the root of its fan-in, which differs between cases.
    by_fan_in: bool = False


def rounded(value: float) -> float:
    """To two significant digits."""
    return float(f"{value:.2g}")


def around(value: float) -> Distribution:
    """Keeps the sign, so that a variance stays positive."""
    reach = abs(value) / 2 or 0.5
    return Distribution(rounded(value), rounded(reach), uniform=True)


def positive_like(mean: float, std: float) -> Distribution:
    # A uniform distribution reaches this far from its mean.
    reach = min(std * math.sqrt(3), MAX_POSITIVE_SPREAD * mean)
    return Distribution(rounded(mean), rounded(reach), uniform=True)


def normal_like(tensor: Tensor, mean: float, std: float, count: int) -> Weight:
    """`mean` and `std` are those of `count` values."""
    is_off_centre = abs(mean) > STANDARD_ERRORS * std / math.sqrt(count)
    mean = rounded(mean) if is_off_centre else 0

    fan_in = math.prod(tensor.shape[1:])
    gain = std * math.sqrt(fan_in)
    has_usual_scale = std < MAX_STD_BY_FAN_IN and LEAST_GAIN < gain < MAX_GAIN
    if len(tensor.shape) > 1 and mean == 0 and has_usual_scale:
        return Weight(Distribution(std=rounded(gain)), by_fan_in=True)
    return Weight(Distribution(mean, rounded(std)))


def weight_like(tensor: Tensor, instances: list[Any]) -> Weight | None:
    """None for a table or mask, which stays a constant of the module."""
    values = torch.stack([instance.detach().double() for instance in instances])
    if not values.isfinite().all():
        return None

    is_always_the_same = (values == values[0]).all()
    is_running_statistic = "running_" in tensor.label
    if is_always_the_same and tensor.buffer and not is_running_statistic:
        return None

    if values.min() == values.max():
        return Weight(around(values.max().item()))

    mean = values.mean().item()
    std = values.std().item()
    if values.min() > 0 and values.numel() >= VALUES_TO_SHOW_SIGN:
        return Weight(positive_like(mean, std))
    return normal_like(tensor, mean, std, values.numel())


def learn_weights(source: Source, probe: Trace) -> dict[str, Weight]:
    """By the tensors' keys. Those that stay constants of the module are left out."""
    states = []
    for _ in range(INSTANCES):
        target = support.build(source.load(probe.sizes), source.entry)
        states.append(state_of(target))

    weights = {}
    for tensor in probe.having("weight"):
        instances = [state[tensor.label] for state in states]
        if weight := weight_like(tensor, instances):
            weights[tensor.key] = weight
    return weights


def weights_to_try(weights: list[Tensor]) -> list[Tensor]:
    """Those that admission changes one by one. See InputsToTry in wrong_set.cc."""
    return spread(weights, limits.WEIGHTS_TRIED)
