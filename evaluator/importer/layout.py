"""Names a problem's tensors, and the numbers that differ between its cases."""

import math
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

# The refusal in `_add_number` repeats this.
MAX_SCALAR = 1e30


def literal(value: Any) -> str:
    """Python code for a plain value. Raises Refusal for any other."""
    if isinstance(value, float) and not math.isfinite(value):
        return f"float('{value}')"
    if value is None or isinstance(value, bool | int | float | str | torch.dtype):
        return repr(value)

    raise Refusal(
        f"a {type(value).__name__} is among its arguments, or nested in one, and a problem cannot "
        "pass that"
    )


def sequence_code(items: list[str], is_list: bool) -> str:
    joined = ", ".join(items)
    if is_list:
        return f"[{joined}]"
    return f"({joined},)" if len(items) == 1 else f"({joined})"


def can_be_dimension(value: Any) -> bool:
    return type(value) is int and 0 < value <= limits.ELEMENTS


def can_be_scalar(value: Any) -> bool:
    return isinstance(value, int | float) and abs(value) <= MAX_SCALAR


class Layout:
    """How a source's tensors and numbers appear in its pack.

    A number that is the same in all cases is written as a literal. Any other becomes a dimension or
    a scalar, or uses a dimension that has the same value in every trace. Making a Layout raises
    Refusal for what a problem cannot express.

    Here `values` always holds one value for each trace, and code is text in terms of the problem's
    names.
    """

    def __init__(self, source: Source, chosen: Cases, constants: set[str]) -> None:
        """`constants` holds the keys of the module's tensors that stay constants of the module."""
        probe = chosen.probe
        self._source = source
        self._case_count = len(chosen.cases)
        self._traces = [case.trace for case in chosen.cases] + [probe, *chosen.neighbours]
        self._names = Names()

        # Each with its value in every trace, of which the cases come first. The rest of this
        # function adds to them, so its order decides their order and their names.
        self.dimensions: dict[str, list[Any]] = {}
        self.scalars: dict[str, list[Any]] = {}

        self.tensors = [tensor for tensor in probe.tensors if tensor.key not in constants]
        check_count(self.tensors)

        # By the tensors' keys.
        self.names: dict[str, str] = {}
        for tensor in self.tensors:
            self.names[tensor.key] = self._names.claim(tensor.label, tensor.role == "output")

        # The code for each entry of model.load's argument.
        self.sizes = {name: self._size_code(name) for name in probe.sizes}

        # By the tensors' keys: the code for each side, and for the ends of an integer's range.
        self.shapes = {tensor.key: self._shape_code(tensor) for tensor in self.tensors}
        integers = [tensor for tensor in self.having("input") if not tensor.dtype.is_floating_point]
        self.ranges = {tensor.key: self._range_code(tensor) for tensor in integers}

        # The code for each argument that is no tensor, and for all the arguments in order.
        self.plain_arguments = self._plain_arguments_code(probe)
        self.arguments = self._arguments_code(probe)

        # The code for the arguments of the class. None unless the entry is one.
        self.init = None if probe.init is None else self._init_code()

        count = len(self.dimensions)
        if count > limits.DIMENSIONS:
            raise Refusal(
                f"it needs {count} dimensions, and a problem may have {limits.DIMENSIONS}"
            )

    def having(self, *roles: str) -> list[Tensor]:
        return [tensor for tensor in self.tensors if tensor.role in roles]

    def _size_code(self, name: str) -> str:
        values = [trace.sizes[name] for trace in self._traces]

        # A definition's float is a scalar of the problem, even if it never changes.
        argument = self._traces[0].arguments.get(name)
        is_scalar = name not in self._source.shrinkable and isinstance(argument, float)
        if self._is_fixed(values) and not is_scalar:
            return literal(values[0])
        return self._add_number(name, values, is_scalar)

    def _shape_code(self, tensor: Tensor) -> list[str]:
        # A problem's tensor has at least one side.
        if not tensor.shape:
            return ["1"]

        name = self.names[tensor.key]
        shapes = [other.shape for other in self._in_each_trace(tensor)]
        sides = zip(*shapes, strict=True)
        return [self._code(f"{name}_dim{i}", list(values)) for i, values in enumerate(sides)]

    def _range_code(self, tensor: Tensor) -> list[str]:
        if not tensor.origin.plain:
            return SEED_RANGE

        name = self.names[tensor.key]
        ranges = [other.origin.integer_range for other in self._in_each_trace(tensor)]
        lows = [low for low, _ in ranges]
        highs = [high for _, high in ranges]
        return [self._code(f"{name}_low", lows), self._code(f"{name}_high", highs)]

    def _plain_arguments_code(self, probe: Trace) -> dict[str, str]:
        names = [name for name, value in probe.arguments.items() if not isinstance(value, Tensor)]
        return {name: self._plain_argument_code(name) for name in names}

    def _plain_argument_code(self, name: str) -> str:
        if not self._source.arguments or name not in self.sizes:
            values = [trace.arguments[name] for trace in self._traces]
            return self._code(name, values)

        # A definition's scalar is among the sizes, and has its code already.
        code = self.sizes[name]
        wanted_type = type(self._traces[0].arguments[name]).__name__
        needs_cast = code in self.scalars and wanted_type != "float"
        return f"{wanted_type}({code})" if needs_cast else code

    def _arguments_code(self, probe: Trace) -> str:
        codes = []
        for name, value in probe.arguments.items():
            is_tensor = isinstance(value, Tensor)
            codes.append(self.names[value.key] if is_tensor else self.plain_arguments[name])
        return ", ".join(codes)

    def _init_code(self) -> str:
        inits: list[Any] = [trace.init for trace in self._traces]
        arguments = zip(*inits, strict=True)

        codes = [self._code(f"init_{i}", list(values)) for i, values in enumerate(arguments)]
        return ", ".join(codes)

    def _code(self, wanted: str, values: list[Any]) -> str:
        """`wanted` is the name to ask for, if a new number is needed."""
        first = values[0]
        if isinstance(first, list | tuple) and all(len(value) == len(first) for value in values):
            items = []
            for i in range(len(first)):
                items.append(self._code(f"{wanted}_{i}", [value[i] for value in values]))
            return sequence_code(items, isinstance(first, list))

        literals = [literal(value) for value in values]
        if self._is_fixed(literals):
            return literals[0]

        for name, own_values in self.dimensions.items():
            if own_values == values:
                return name
        return self._add_number(wanted, values)

    def _add_number(self, wanted: str, values: list[Any], is_scalar: bool = False) -> str:
        """Adds a dimension if it can, and otherwise a scalar. Gives the code for it."""
        name = self._names.claim(wanted)
        if not is_scalar and all(map(can_be_dimension, values)):
            self.dimensions[name] = values
            return name

        if not all(map(can_be_scalar, values)):
            raise Refusal(
                f"{wanted} differs between cases, or is a scalar, but is not a number of at most "
                "1e30"
            )
        self.scalars[name] = [float(value) for value in values]

        # A problem's scalars are floats, and the source may want an int or a bool.
        if any(isinstance(value, float) for value in values):
            return name
        return f"{type(values[0]).__name__}({name})"

    def _is_fixed(self, values: list[Any]) -> bool:
        """Only the cases count."""
        return all(value == values[0] for value in values[: self._case_count])

    def _in_each_trace(self, tensor: Tensor) -> list[Tensor]:
        return [trace.tensor(tensor.key) for trace in self._traces]
