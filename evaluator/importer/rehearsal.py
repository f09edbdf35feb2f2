"""Runs a source on the CPU at a small size, as its pack would run it."""

import math
from typing import Any

import torch

from ..problem import precision
from . import support
from .distribution import Distribution
from .source import Source
from .tracing import Trace
from .weights import Weight

# Tensors by their keys.
Values = dict[str, Any]


class Rehearsal:
    def __init__(self, source: Source, probe: Trace, weights: dict[str, Weight]) -> None:
        self.probe = probe
        self.weights = weights
        self.inputs = probe.having("input") + [
            tensor for tensor in probe.having("weight") if tensor.key in weights
        ]
        self._names = source.load(probe.sizes)
        self._target = support.build(self._names, source.entry)

    def draw(self, profile: dict[str, Distribution]) -> Values:
        """`profile` covers the inputs that are not weights."""
        every = profile | {key: weight.distribution for key, weight in self.weights.items()}
        return {
            tensor.key: every.get(tensor.key, Distribution()).draw(tensor) for tensor in self.inputs
        }

    def generate(self, drawn: Values) -> Values:
        values = dict(drawn)
        inputs = self.probe.having("input")
        if not all(tensor.origin.plain for tensor in inputs):
            answers = {
                tensor.origin.call: drawn[tensor.key]
                for tensor in inputs
                if tensor.origin.call is not None
            }
            made = dict(
                zip(self.probe.arguments, support.replay(self._names, answers), strict=True)
            )
            values |= {
                tensor.key: made[tensor.label] for tensor in inputs if not tensor.origin.plain
            }
        for key, weight in self.weights.items():
            if weight.by_fan_in:
                values[key] = values[key] / math.sqrt(values[key][0].numel())
        return values

    def run(self, values: Values) -> list[Any]:
        given = {tensor.label: values[tensor.key].clone() for tensor in self.probe.having("input")}
        arguments = [given.get(name, value) for name, value in self.probe.arguments.items()]
        state = {
            tensor.label: values[tensor.key].clone()
            for tensor in self.inputs
            if tensor.role == "weight"
        }
        return [result.double() for result in support.call(self._target, arguments, state)]

    def run_wide(self, values: Values) -> list[Any]:
        """In float64, unless the source insists on its types."""
        try:
            with precision.arithmetic(torch.float64):
                return self.run(precision.widened(values, torch.float64))
        except RuntimeError:
            return self.run(values)

    def fixed_inputs(self) -> set[str]:
        """The keys of the inputs to which the source always gives the same values."""
        first, *others = (self.generate(self.draw({})) for _ in range(8))
        made = [tensor.key for tensor in self.inputs if not tensor.origin.plain]
        return {
            key
            for key in made
            if all(torch.equal(first[key].double(), other[key].double()) for other in others)
        }


def coarse(values: Values) -> Values:
    """Rounded to about the next lower precision."""

    def rounded(x: Any) -> Any:
        bits = {torch.float64: 23, torch.float32: 10}.get(x.dtype, 3)
        mantissa, exponent = torch.frexp(x.double())
        return torch.ldexp((mantissa * 2 ** (bits + 1)).round() / 2 ** (bits + 1), exponent).to(
            x.dtype
        )

    return {key: rounded(x) if x.is_floating_point() else x for key, x in values.items()}
