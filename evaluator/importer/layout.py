"""Names a problem's tensors, and writes the code with which its source is called."""

from collections.abc import Container
from typing import Any

from ..problem import limits
from .names import Names
from .numbers import Numbers, literal
from .refusal import Refusal
from .runtime.support import leaves
from .source import Source
from .tensor import Tensor
from .tracing import Trace, check_count

# The judge's draw of an integer input that the generator replaces only seeds it.
SEED_RANGE = ["0", "127"]


def sequence_code(items: list[str], is_list: bool = False) -> str:
    joined = ", ".join(items)
    if is_list:
        return f"[{joined}]"
    return f"({joined},)" if len(items) == 1 else f"({joined})"


class Layout:
    """How a source's tensors and numbers appear in its pack.

    A number that is the same in all cases is written as a literal. Any other becomes a dimension or
    a scalar, or uses a dimension that has the same value in every trace. Making a Layout raises
    Refusal for what a problem cannot express.

    Here `values` always holds one value for each trace, and code is text in terms of the problem's
    names.
    """

    def __init__(
        self, source: Source, cases: list[Trace], others: list[Trace], weights: Container[str]
    ) -> None:
        """The `others` show which sides go together.

        Of the module's tensors, those whose keys are not in `weights` stay constants of it.
        """
        self._source = source
        self._traces = cases + others
        self._by_key = [{each.key: each for each in trace.tensors} for trace in self._traces]
        first = cases[0]

        self.tensors = [
            each for each in first.tensors if each.role != "weight" or each.key in weights
        ]
        check_count(self.tensors)

        # By the tensors' keys.
        names = Names()
        self.names = {each.key: names.claim(each.label, each.is_checked) for each in self.tensors}

        # The rest of this function adds to them, so its order decides their order and their names.
        self._numbers = Numbers(names, len(cases))
        self.dimensions = self._numbers.dimensions
        self.scalars = self._numbers.scalars

        # The code for each entry of model.load's argument.
        self.sizes = {name: self._size_code(name) for name in first.sizes}

        # By the tensors' keys: the code for each side, for the ends of an integer's range, and for
        # the tensor as the source sees it.
        self.shapes = {tensor.key: self._shape_code(tensor) for tensor in self.tensors}
        integers = [tensor for tensor in self.having("input") if not tensor.is_float]
        self.ranges = {tensor.key: self._range_code(tensor) for tensor in integers}
        self.views = {tensor.key: self._view_code(tensor) for tensor in self.tensors}

        # The code for all the arguments, and for those of the class if the entry is one.
        self._codes = {name: self._argument_code(name) for name in first.arguments}
        self.arguments = ", ".join(self._codes.values())
        self.init = None if first.init is None else self._init_code()

        count = len(self.dimensions)
        if count > limits.DIMENSIONS:
            raise Refusal(
                f"it needs {count} dimensions, and a problem may have {limits.DIMENSIONS}"
            )

    def having(self, *roles: str) -> list[Tensor]:
        return [tensor for tensor in self.tensors if tensor.role in roles]

    @property
    def checked(self) -> list[Tensor]:
        return [tensor for tensor in self.tensors if tensor.is_checked]

    @property
    def given(self) -> list[Any]:
        """The leaves of the source's arguments."""
        return leaves(self._traces[0].arguments)

    @property
    def answer_arguments(self) -> str:
        """The code with which an answer's function is called."""
        items = self._source.answer_items
        if items is None:
            return self.arguments

        # An item that the source ignores is mostly a buffer for the answer's output.
        outputs = [
            self.views[tensor.key] for tensor in self.having("output") if tensor.result is not None
        ]
        spare = iter(outputs if len(outputs) == items.count("") else [])
        return sequence_code([self._codes[item] if item else next(spare, "None") for item in items])

    def in_each_trace(self, tensor: Tensor) -> list[Tensor]:
        return [tensors[tensor.key] for tensors in self._by_key]

    def _size_code(self, name: str) -> str:
        values = [trace.sizes[name] for trace in self._traces]

        # A definition's float is a scalar of the problem, even if it never changes.
        argument = self._traces[0].arguments.get(name)
        is_scalar = name not in self._source.shrinkable and isinstance(argument, float)
        if self._numbers.is_fixed(values) and not is_scalar:
            return literal(values[0])
        return self._numbers.add(name, values, is_scalar)

    def _sides_code(self, wanted: str, shapes: list[Any]) -> list[str]:
        sides = zip(*shapes, strict=True)
        return [self._numbers.code(f"{wanted}{i}", list(each)) for i, each in enumerate(sides)]

    def _shape_code(self, tensor: Tensor) -> list[str]:
        shapes = [other.held_shape for other in self.in_each_trace(tensor)]
        return self._sides_code(f"{self.names[tensor.key]}_dim", shapes)

    def _range_code(self, tensor: Tensor) -> list[str]:
        if not tensor.origin.plain:
            return SEED_RANGE

        name = self.names[tensor.key]
        ranges = [other.origin.integer_range for other in self.in_each_trace(tensor)]
        lows = [low for low, _ in ranges]
        highs = [high for _, high in ranges]
        return [self._numbers.code(f"{name}_low", lows), self._numbers.code(f"{name}_high", highs)]

    def _view_code(self, tensor: Tensor) -> str:
        name = code = self.names[tensor.key]
        if tensor.dtype != tensor.held_dtype:
            code += f".view({tensor.dtype})"

        if tensor.strides is not None:
            others = self.in_each_trace(tensor)
            sides = self._sides_code(f"{name}_side", [other.shape for other in others])
            strides = self._sides_code(f"{name}_stride", [other.strides for other in others])
            return f"{code}.as_strided({sequence_code(sides)}, {sequence_code(strides)})"

        if tensor.order is not None:
            places = [str(tensor.order.index(side)) for side in range(len(tensor.order))]
            return f"{code}.permute({', '.join(places)})"
        return code if tensor.shape else f"{code}.view(())"

    def _argument_code(self, name: str) -> str:
        first = self._traces[0].arguments[name]
        if not self._source.arguments or name not in self.sizes or isinstance(first, Tensor):
            return self._code(name, [trace.arguments[name] for trace in self._traces])

        # A definition's scalar is among the sizes, and has its code already.
        code = self.sizes[name]
        wanted_type = type(first).__name__
        needs_cast = code in self.scalars and wanted_type != "float"
        return f"{wanted_type}({code})" if needs_cast else code

    def _init_code(self) -> str:
        inits: list[Any] = [trace.init for trace in self._traces]
        arguments = zip(*inits, strict=True)

        codes = [self._code(f"init_{i}", list(values)) for i, values in enumerate(arguments)]
        return ", ".join(codes)

    def _code(self, wanted: str, values: list[Any]) -> str:
        """For an argument. `wanted` is the name to ask for, if a new number is needed."""
        first = values[0]
        if isinstance(first, Tensor):
            return self.views.get(first.key) or self._absent_code(wanted, values)
        if not isinstance(first, dict | list | tuple):
            return self._numbers.code(wanted, values)

        if any(len(value) != len(first) for value in values):
            raise Refusal(f"the length of {wanted} differs between its workloads")

        keys = list(first) if isinstance(first, dict) else range(len(first))
        items = [self._code(f"{wanted}_{key}", [value[key] for value in values]) for key in keys]
        if not isinstance(first, dict):
            return sequence_code(items, isinstance(first, list))

        entries = [f"{literal(key)}: {item}" for key, item in zip(keys, items, strict=True)]
        return f"{{{', '.join(entries)}}}"

    def _absent_code(self, wanted: str, tensors: list[Tensor]) -> str:
        sides = self._sides_code(f"{wanted}_dim", [tensor.shape for tensor in tensors])
        return f"torch.empty({sequence_code(sides)}, dtype={tensors[0].dtype})"
