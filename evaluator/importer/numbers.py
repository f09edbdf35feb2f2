"""Names the numbers that differ between a problem's cases, and writes the code for any number."""

import math
from typing import Any

import torch

from ..problem import limits
from .names import Names
from .refusal import Refusal

# The refusal in `add` repeats this.
MAX_SCALAR = 1e30

# From this many dimensions on, a new number is written in terms of an old one where that can be.
MANY_DIMENSIONS = 16

# A length that no dimension can hold is given as so many blocks and a rest.
BLOCK = 1 << 30


def literal(value: Any) -> str:
    """Python code for a plain value. Raises Refusal for any other."""
    if isinstance(value, float) and not math.isfinite(value):
        return f"float('{value}')"
    if value is None or isinstance(value, bool | int | float | str | torch.dtype):
        return repr(value)

    raise Refusal(
        f"a {type(value).__name__} is among its arguments, and a problem can pass only tensors and "
        "plain values, in tuples, lists and dicts"
    )


def is_length(value: Any) -> bool:
    return type(value) is int and value > 0


def can_be_scalar(value: Any) -> bool:
    return isinstance(value, int | float) and abs(value) <= MAX_SCALAR


def as_expression(code: str) -> str:
    """The code for a whole number, as problem.toml writes it."""
    return code.replace("//", "/")


class Numbers:
    """A problem's dimensions and scalars.

    Here `values` always holds one value for each trace, of which the cases come first. Code is
    Python in terms of the problem's names.
    """

    def __init__(self, names: Names, case_count: int) -> None:
        self._names = names
        self._case_count = case_count

        # Each with its values, in the order in which they were asked for.
        self.dimensions: dict[str, list[Any]] = {}
        self.scalars: dict[str, list[Any]] = {}

    def is_fixed(self, values: list[Any]) -> bool:
        """Only the cases count."""
        return all(value == values[0] for value in values[: self._case_count])

    def code(self, wanted: str, values: list[Any]) -> str:
        """A literal, a dimension that is there, or a new number with a name like `wanted`."""
        literals = [literal(value) for value in values]
        if self.is_fixed(literals):
            return literals[0]

        for name, own_values in self.dimensions.items():
            if own_values == values:
                return name
        return self.add(wanted, values)

    def add(self, wanted: str, values: list[Any], is_scalar: bool = False) -> str:
        """Adds a dimension if it can, and otherwise a scalar. Gives the code for it."""
        if not is_scalar and all(map(is_length, values)):
            return self._add_length(wanted, values)

        if not all(map(can_be_scalar, values)):
            raise Refusal(
                f"{wanted} differs between cases, or is a scalar, but is not a number of at most "
                "1e30"
            )
        name = self._names.claim(wanted)
        self.scalars[name] = [float(value) for value in values]

        # A problem's scalars are floats, and the source may want an int or a bool.
        if any(isinstance(value, float) for value in values):
            return name
        return f"{type(values[0]).__name__}({name})"

    def _add_length(self, wanted: str, values: list[int]) -> str:
        if len(self.dimensions) >= MANY_DIMENSIONS and (formula := self._formula_for(values)):
            return formula

        if max(values) > limits.DIMENSION_VALUE:
            blocks = self.code(f"{wanted}_blocks", [(value - 1) // BLOCK + 1 for value in values])
            rest = self.code(f"{wanted}_rest", [(value - 1) % BLOCK + 1 for value in values])
            return f"(({blocks} - 1) * {BLOCK} + {rest})"

        name = self._names.claim(wanted)
        self.dimensions[name] = values
        return name

    def _formula_for(self, values: list[int]) -> str:
        """A multiple of a dimension, or else a line through one, that holds in every case."""
        wanted = values[: self._case_count]
        lines = []
        for name, own_values in self.dimensions.items():
            points = sorted(set(zip(own_values, wanted, strict=False)))
            (x0, y0), (x1, y1) = points[0], points[-1]
            if x0 == x1 or any((y - y0) * (x1 - x0) != (x - x0) * (y1 - y0) for x, y in points):
                continue

            if y0 * x1 == y1 * x0 and y0 % x0 == 0:
                return name if x0 == y0 else f"({y0 // x0} * {name})"
            lines.append(f"({y0} + ({name} - {x0}) * {y1 - y0} // {x1 - x0})")
        return lines[0] if lines else ""
