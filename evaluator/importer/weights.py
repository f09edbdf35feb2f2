"""Learns from a small instance of a module how to draw its weights."""

import math
from dataclasses import dataclass
from typing import Any

import torch

from . import support
from .distribution import Distribution
from .source import Source
from .tracing import Tensor, Trace, state_of

INSTANCES = 4


@dataclass(frozen=True)
class Weight:
    distribution: Distribution
    # The generator divides it by the root of its fan-in, which differs between cases.
    by_fan_in: bool = False


def rounded(value: float) -> float:
    return float(f"{value:.2g}")


def around(value: float) -> Distribution:
    """Keeps the sign, so that a variance stays positive."""
    return Distribution(rounded(value), rounded(abs(value) / 2 or 0.5), uniform=True)


def weight_like(tensor: Tensor, instances: list[Any]) -> Weight | None:
    """None for a table or mask, which stays a constant of the module."""
    values = torch.stack([instance.detach().double() for instance in instances])
    if not values.isfinite().all():
        return None
    if (values == values[0]).all() and tensor.buffer and "running_" not in tensor.label:
        return None
    if values.min() == values.max():
        return Weight(around(values.max().item()))
    mean, std = values.mean().item(), values.std().item()
    if values.min() > 0 and values.numel() >= 16:
        return Weight(
            Distribution(rounded(mean), rounded(min(std * math.sqrt(3), 0.9 * mean)), uniform=True)
        )
    mean = rounded(mean) if abs(mean) > 4 * std / math.sqrt(values.numel()) else 0
    gain = std * math.sqrt(math.prod(tensor.shape[1:]))
    if len(tensor.shape) > 1 and mean == 0 and std < 0.6 and 0.4 < gain < 2:
        return Weight(Distribution(std=rounded(gain)), by_fan_in=True)
    return Weight(Distribution(mean, rounded(std)))


def learn_weights(source: Source, probe: Trace) -> dict[str, Weight]:
    """By the tensors' keys."""
    states = [
        state_of(support.build(source.load(probe.sizes), source.entry)) for _ in range(INSTANCES)
    ]
    found = {
        t.key: weight_like(t, [state[t.label] for state in states]) for t in probe.having("weight")
    }
    return {key: weight for key, weight in found.items() if weight}
