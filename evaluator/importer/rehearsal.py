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
# By the keys of the inputs that are not weights. One that is left out is normal.
Profile = dict[str, Distribution]

# An input that is the same in so many draws is taken to be fixed.
DRAWS_TO_SHOW_FIXED = 8

# The mantissa of about the next lower precision: that of fp32, of TF32, and otherwise of fp8.
LOWER_MANTISSA_BITS = {torch.float64: 23, torch.float32: 10}
LOWEST_MANTISSA_BITS = 3


class Rehearsal:
    """The source at its probe's sizes, with the judge's steps around it.

    It draws from PyTorch's default generator, so the order of calls decides what they give. What
    the source raises is passed on.
    """

    def __init__(self, source: Source, probe: Trace, weights: dict[str, Weight]) -> None:
        self.probe = probe
        self._weights = weights

        # All that the judge draws: the arguments, and then the weights.
        self._drawn_weights = [tensor for tensor in probe.having("weight") if tensor.key in weights]
        self.inputs = probe.having("input") + self._drawn_weights

        self._names = source.load(probe.sizes)
        self._target = support.build(self._names, source.entry)

    def make_inputs(self, profile: Profile) -> Values:
        """New values for all of `inputs`: the judge's draw, after the pack's generator."""
        values = self._draw(profile)
        values |= self._replay(values)

        for key, weight in self._weights.items():
            if weight.by_fan_in:
                fan_in = values[key][0].numel()
                values[key] = values[key] / math.sqrt(fan_in)
        return values

    def run(self, values: Values) -> list[Any]:
        """Computes in the source's own types, and gives the outputs in float64."""
        given = {tensor.label: values[tensor.key].clone() for tensor in self.probe.having("input")}
        arguments = [given.get(name, value) for name, value in self.probe.arguments.items()]
        state = {tensor.label: values[tensor.key].clone() for tensor in self._drawn_weights}

        results = support.call(self._target, arguments, state)
        return [result.double() for result in results]

    def run_wide(self, values: Values) -> list[Any]:
        """In float64, unless the source insists on its types."""
        try:
            with precision.arithmetic(torch.float64):
                return self.run(precision.widened(values, torch.float64))
        except RuntimeError:
            return self.run(values)

    def fixed_inputs(self) -> set[str]:
        """The keys of the inputs to which the source always gives the same values."""
        first, *others = [self.make_inputs({}) for _ in range(DRAWS_TO_SHOW_FIXED)]

        def is_fixed(key: str) -> bool:
            return all(torch.equal(first[key].double(), other[key].double()) for other in others)

        made = [tensor.key for tensor in self.inputs if not tensor.origin.plain]
        return set(filter(is_fixed, made))

    def _draw(self, profile: Profile) -> Values:
        of_weights = {key: weight.distribution for key, weight in self._weights.items()}
        distributions = profile | of_weights

        drawn = {}
        for tensor in self.inputs:
            distribution = distributions.get(tensor.key, Distribution())
            drawn[tensor.key] = distribution.draw(tensor)
        return drawn

    def _replay(self, drawn: Values) -> Values:
        """The inputs that are not plain, as `get_inputs` makes them from the judge's draws."""
        inputs = self.probe.having("input")
        made = [tensor for tensor in inputs if not tensor.origin.plain]
        if not made:
            return {}

        answers = {}
        for tensor in inputs:
            if tensor.origin.call is not None:
                answers[tensor.origin.call] = drawn[tensor.key]

        returned = support.replay(self._names, answers)
        by_label = dict(zip(self.probe.arguments, returned, strict=True))
        return {tensor.key: by_label[tensor.label] for tensor in made}


def coarse(values: Values) -> Values:
    """Rounded to about the next lower precision, in the same types."""
    return {key: rounded_to_lower_precision(tensor) for key, tensor in values.items()}


def rounded_to_lower_precision(tensor: Any) -> Any:
    if not tensor.is_floating_point():
        return tensor

    # The mantissa of frexp lies between 1/2 and 1, so its leading bit takes a place too.
    bits = LOWER_MANTISSA_BITS.get(tensor.dtype, LOWEST_MANTISSA_BITS)
    steps = 2 ** (bits + 1)

    mantissa, exponent = torch.frexp(tensor.double())
    rounded = (mantissa * steps).round() / steps
    return torch.ldexp(rounded, exponent).to(tensor.dtype)
