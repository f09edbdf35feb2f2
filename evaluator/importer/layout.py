"""Names a problem's tensors, and makes a dimension or a scalar of every number that differs between its cases."""

import math
from collections.abc import Callable
from typing import Any

import torch

from ..problem import limits
from .cases import Cases
from .names import Names
from .refusal import Refusal
from .source import Source
from .tracing import Tensor, Trace, check_count

# The judge's draw of an integer input that the generator replaces only seeds it.
SEED_RANGE = ["0", "127"]


def literal(value: Any) -> str:
    if isinstance(value, float) and not math.isfinite(value):
        return f"float('{value}')"
    if value is None or isinstance(value, bool | int | float | str | torch.dtype):
        return repr(value)
    raise Refusal(
        f"a {type(value).__name__} is among its arguments, or nested in one, and a problem cannot pass that"
    )


class Layout:
    def __init__(self, source: Source, chosen: Cases, kept: set[str]) -> None:
        """`kept` holds the keys of the module's tensors that stay constants of the module."""
        self._count = len(chosen.cases)
        self._traces = [case.trace for case in chosen.cases] + [chosen.probe, *chosen.neighbours]
        self._names = Names()
        # Each with its value in every trace, of which the cases come first.
        self.dimensions: dict[str, list[Any]] = {}
        self.scalars: dict[str, list[Any]] = {}

        self.tensors = [tensor for tensor in chosen.probe.tensors if tensor.key not in kept]
        check_count(self.tensors)
        self.names = {t.key: self._names.claim(t.label, t.role == "output") for t in self.tensors}
        # The code for each entry of model.load's argument.
        self.sizes = {name: self._size(name, source) for name in chosen.probe.sizes}
        self.shapes = {tensor.key: self._shape(tensor) for tensor in self.tensors}
        self.ranges = {
            t.key: self._range(t)
            for t in self.tensors
            if t.role == "input" and not t.dtype.is_floating_point
        }
        # The code for each argument that is no tensor.
        self.values = {
            name: self._argument(name, source)
            for name, value in chosen.probe.arguments.items()
            if not isinstance(value, Tensor)
        }
        # The code for all the arguments, in order.
        self.arguments = ", ".join(
            self.values.get(name) or self.names[value.key]
            for name, value in chosen.probe.arguments.items()
        )
        self.init = self._init() if chosen.probe.init is not None else None
        if len(self.dimensions) > limits.DIMENSIONS:
            raise Refusal(
                f"it needs {len(self.dimensions)} dimensions, and a problem may have {limits.DIMENSIONS}"
            )

    def _each(self, read: Callable[[Trace], Any]) -> list[Any]:
        return [read(trace) for trace in self._traces]

    def _add(self, wanted: str, values: list[Any], scalar: bool = False) -> str:
        name = self._names.claim(wanted)
        if not scalar and all(type(value) is int and 0 < value < 2**31 for value in values):
            self.dimensions[name] = values
            return name
        if not all(isinstance(value, int | float) and abs(value) <= 1e30 for value in values):
            raise Refusal(
                f"{wanted} differs between cases, or is a scalar, but is not a number of at most 1e30"
            )
        self.scalars[name] = [float(value) for value in values]
        return (
            name
            if any(isinstance(value, float) for value in values)
            else f"{type(values[0]).__name__}({name})"
        )

    def _is_fixed(self, values: list[Any]) -> bool:
        return all(value == values[0] for value in values[: self._count])

    def _size(self, name: str, source: Source) -> str:
        values = self._each(lambda trace: trace.sizes[name])
        scalar = name not in source.shrinkable and isinstance(
            self._traces[0].arguments.get(name), float
        )
        return (
            literal(values[0])
            if self._is_fixed(values) and not scalar
            else self._add(name, values, scalar)
        )

    def _code(self, wanted: str, values: list[Any]) -> str:
        first = values[0]
        if isinstance(first, list | tuple) and all(len(value) == len(first) for value in values):
            items = [
                self._code(f"{wanted}_{i}", [value[i] for value in values])
                for i in range(len(first))
            ]
            return (
                f"[{', '.join(items)}]"
                if isinstance(first, list)
                else f"({', '.join(items)}{',' * (len(items) == 1)})"
            )
        texts = [literal(value) for value in values]
        if self._is_fixed(texts):
            return texts[0]
        return next(
            (name for name, own in self.dimensions.items() if own == values), ""
        ) or self._add(wanted, values)

    def _argument(self, name: str, source: Source) -> str:
        if source.arguments and name in self.sizes:
            cast = type(self._traces[0].arguments[name]).__name__
            return (
                f"{cast}({self.sizes[name]})"
                if cast != "float" and self.sizes[name] in self.scalars
                else self.sizes[name]
            )
        return self._code(name, self._each(lambda trace: trace.arguments[name]))

    def _in_each(self, tensor: Tensor) -> list[Tensor]:
        return self._each(
            lambda trace: next(other for other in trace.tensors if other.key == tensor.key)
        )

    def _shape(self, tensor: Tensor) -> list[str]:
        sides = zip(*(other.shape for other in self._in_each(tensor)), strict=True)
        return [
            self._code(f"{self.names[tensor.key]}_dim{i}", list(side))
            for i, side in enumerate(sides)
        ] or ["1"]

    def _range(self, tensor: Tensor) -> list[str]:
        if not tensor.origin.plain:
            return SEED_RANGE
        bounds = [other.origin.bounds or (0, 2) for other in self._in_each(tensor)]
        name = self.names[tensor.key]
        return [
            self._code(f"{name}_{end}", [pair[i] for pair in bounds])
            for i, end in enumerate(("low", "high"))
        ]

    def _init(self) -> str:
        arguments = zip(*self._each(lambda trace: trace.init), strict=True)
        return ", ".join(
            self._code(f"init_{i}", list(values)) for i, values in enumerate(arguments)
        )
