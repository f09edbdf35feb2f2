"""Runs a source on the CPU at a small size, as its pack would run it."""

import contextlib
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch

from ..problem import precision
from .distribution import Distribution
from .functions import compute_code, generate_code
from .layout import Layout
from .runtime import support
from .runtime.selections import Choices, Deciding
from .source import Source
from .tracing import Trace
from .watching import SameReads
from .weights import Weight

# The problem's tensors, by their keys.
Values = dict[str, Any]
# By the keys of the inputs that are not weights. One that is left out is normal.
Profile = dict[str, Distribution]

# An input that is the same in so many draws is taken to be fixed.
DRAWS_TO_SHOW_FIXED = 8

# What a source raises over inputs that it cannot take.
INPUT_ERRORS = (RuntimeError, ValueError, AssertionError, IndexError)

# As in wrong_set.cc: the mantissa bits of each class's operands, and those of lower precisions.
OPERAND_BITS = {"fp64": 52, "fp32": 23, "tf32": 10, "fp16": 10, "bf16": 7}
COARSER_BITS = (23, 10, 7, 3, 1)


@dataclass(frozen=True)
class Filling:
    """One way to fill a profile."""

    # By the keys of the floating-point inputs that are not weights.
    distributions: Profile
    # How it differs from the profile's first filling.
    change: str = ""
    # For the weights that are drawn by their fan-in.
    weight_gain: float = 1
    # For any inputs and weights, in place of the above.
    overrides: Profile = field(default_factory=dict)

    def with_weights(self, weights: dict[str, Weight]) -> Profile:
        of_weights = {
            key: weight.distribution.times(self.weight_gain if weight.by_fan_in else 1)
            for key, weight in weights.items()
        }
        return self.distributions | of_weights | self.overrides


class Rehearsal:
    """The source at its probe's sizes, with the judge's steps around it.

    It draws from PyTorch's default generator, so the order of calls decides what they give. What
    the source raises is passed on.
    """

    def __init__(
        self, source: Source, probe: Trace, weights: dict[str, Weight], precision_class: str
    ) -> None:
        self.probe = probe
        self.weights = weights
        self.precision = precision_class

        layout = Layout(source, [probe], [], weights)
        self._names = layout.names
        self._scalars = {name: values[0] for name, values in layout.scalars.items()}
        # All that the judge draws: the arguments, and then the weights.
        self.inputs = layout.having("input", "weight")
        self.outputs = layout.checked

        # What the source leaves open, once that is known.
        self.choices = Choices([layout.names[tensor.key] for tensor in self.outputs])

        code = compute_code(layout) + generate_code(layout, weights)
        self._own = load_functions(source, probe, code)
        # None once the source has insisted on its own types.
        self._wide: dict[str, Any] | None = None
        with contextlib.suppress(RuntimeError, TypeError), precision.arithmetic(torch.float64):
            self._wide = load_functions(source, probe, code)
        self._has_run_wide = False

    @property
    def widens(self) -> bool:
        return self._wide is not None

    def make_inputs(self, filling: Filling) -> Values:
        """New values for all of `inputs`: the judge's draw, after the pack's generator."""
        distributions = filling.with_weights(self.weights)
        values = {}
        for tensor in self.inputs:
            values[tensor.key] = distributions.get(tensor.key, Distribution()).draw(tensor)

        if generate := self._own.get("generate"):
            generate(**self._by_name(values), **self._scalars)
        return values

    def run(self, values: Values, mode: Any = None) -> list[Any]:
        """Computes in the source's own types, under `mode`, and gives the outputs in float64."""
        given = precision.widened(self._by_name(values), None)
        with self._guarded(), mode or contextlib.nullcontext():
            results = self._own["compute"](**given, **self._scalars)
        return self._as_outputs(results)

    def run_wide(self, values: Values, mode: Callable[[], Any] | None = None) -> list[Any]:
        """In float64, unless the source insists on its types. `mode` makes one to run under."""

        def work(compute: Any, given: dict[str, Any]) -> Any:
            with self._guarded(), mode() if mode else contextlib.nullcontext():
                return compute(**given)

        return self._as_outputs(self._widely(work, values))

    def expected_for(self, values: Values, actual: list[Any]) -> tuple[list[Any], list[Any]]:
        """What the judge would compare `actual` with, and for each output what goes unchecked."""
        names = self.choices.outputs
        answers = {f"{name}_actual": each for name, each in zip(names, actual, strict=True)}

        def work(compute: Any, given: dict[str, Any]) -> Any:
            return self.choices.reference(compute, given | answers)

        answer = self._widely(work, values)
        results = self._as_outputs([answer[name] for name in names])

        masks = []
        for name, result in zip(names, results, strict=True):
            none = torch.zeros_like(result, dtype=torch.bool)
            masks.append(answer.get(f"{name}_unchecked", none).reshape(result.shape))

        expected = list(map(torch.where, masks, actual, results))
        return expected, masks

    def as_declared(self, values: Values) -> Values:
        """Rounded as far as the problem allows beyond their types."""
        return rounded(values, OPERAND_BITS["tf32"]) if self.precision == "tf32" else values

    def coarse(self, values: Values) -> Values:
        """Rounded to the next lower precision, in the same types."""
        floats = [torch.finfo(tensor.dtype) for tensor in self.inputs if tensor.is_float]
        widest = max((-math.log2(each.eps) for each in floats), default=math.inf)

        honest = min(OPERAND_BITS[self.precision], widest)
        return rounded(values, next(bits for bits in COARSER_BITS if bits < honest))

    def fits_lower_precision(self, filling: Filling) -> bool:
        """Whether there are floating-point inputs, and that rounding changes none of them."""
        values = self.make_inputs(filling)
        coarse = self.coarse(values)

        keys = [tensor.key for tensor in self.inputs if tensor.is_float]
        return bool(keys) and all(have_same_bits(values[key], coarse[key]) for key in keys)

    def fixed_inputs(self) -> set[str]:
        """The keys of the inputs to which the source always gives the same values."""
        made = [tensor.key for tensor in self.inputs if not tensor.origin.plain]
        if not made:
            return set()

        first, *others = [self.make_inputs(Filling({})) for _ in range(DRAWS_TO_SHOW_FIXED)]
        fixed = set()
        for key, tensor in zip(made, map(first.get, made), strict=True):
            if all(have_same_bits(tensor, other[key]) for other in others):
                fixed.add(key)
        return fixed

    def _by_name(self, values: Values) -> dict[str, Any]:
        return {self._names[key]: tensor for key, tensor in values.items()}

    def _as_outputs(self, results: list[Any]) -> list[Any]:
        """A part of a batch keeps its own length."""
        pairs = zip(results, self.outputs, strict=True)
        return [result.double().reshape(-1, *output.held_shape[1:]) for result, output in pairs]

    def _guarded(self) -> contextlib.ExitStack:
        """Within, unwritten memory holds zeros, and the host must read what it read before."""
        stack = contextlib.ExitStack()
        if self.choices.leaves_unwritten:
            stack.enter_context(Deciding(Choices([]), {}))
        if self.probe.host_reads:
            stack.enter_context(SameReads(self.probe.host_reads))
        return stack

    def _widely(self, work: Callable[[Any, dict[str, Any]], Any], values: Values) -> Any:
        """`work` gets the pack's `compute` and its arguments."""
        if self._wide is not None:
            given = precision.widened(self._by_name(values), torch.float64)
            try:
                with precision.arithmetic(torch.float64):
                    result = work(self._wide["compute"], given | self._scalars)
                self._has_run_wide = True
                return result
            except (RuntimeError, TypeError, AssertionError, ValueError):
                if self._has_run_wide:
                    raise
                self._wide = None

        given = precision.widened(self._by_name(values), None)
        return work(self._own["compute"], given | self._scalars)


def load_functions(source: Source, probe: Trace, code: str) -> dict[str, Any]:
    """The globals of a pack's files, after their `setup`."""
    names = source.load(probe.sizes)
    target = support.build(names, source.entry)

    functions = {"torch": torch, "support": support, "names": names, "target": target}
    exec(compile(code, "operation.py", "exec"), functions)
    return functions


def have_same_bits(a: Any, b: Any) -> bool:
    return bool(torch.equal(a.view(torch.uint8), b.view(torch.uint8)))


def rounded(values: Values, bits: int) -> Values:
    return {key: rounded_to(tensor, bits) for key, tensor in values.items()}


def rounded_to(tensor: Any, bits: int) -> Any:
    if not tensor.is_floating_point():
        return tensor

    # The mantissa of frexp lies between 1/2 and 1, so its leading bit takes a place too.
    steps = 2 ** (bits + 1)
    mantissa, exponent = torch.frexp(tensor.double())
    return torch.ldexp((mantissa * steps).round() / steps, exponent).to(tensor.dtype)
