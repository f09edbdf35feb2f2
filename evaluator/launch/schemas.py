"""The operators that library steps may call, as this PyTorch declares them.

The front end, the worker's check and the library runner all go by these.
"""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from .channel import Json

LIST_FILE = Path(__file__).parents[1] / "problem" / "operators.txt"

# By a type in PyTorch's schemas, its Operator.Kind in launch.proto. An overload that takes any
# other, such as a generator or a storage, is left out.
KINDS = {
    "Tensor": "KIND_TENSOR",
    "number": "KIND_NUMBER",
    "float": "KIND_NUMBER",
    "int": "KIND_INTEGER",
    "bool": "KIND_INTEGER",
    "str": "KIND_TEXT",
    "ScalarType": "KIND_TYPE",
    "MemoryFormat": "KIND_MEMORY_FORMAT",
    "Device": "KIND_UNSPECIFIED",
    "Layout": "KIND_UNSPECIFIED",
}
KINDS_BY_PARAMETER = {
    "pin_memory": "KIND_UNSPECIFIED",
    "dropout": "KIND_ZERO",
    "dropout_p": "KIND_ZERO",
}

# Their operators take them as masks too.
INDEXING = {"index", "index_put"}

# Training updates these, though the schemas do not say so.
STATISTICS = {"running_mean", "running_var"}

# These take an `out_dtype` in their overloads `dtype` and `dtype_out`, on a GPU alone.
WIDENING_PRODUCTS = ("mm", "bmm", "addmm", "baddbmm")

# Each of these reads a tensor on the host, or has a shape that depends on one.
LEFT_OUT = {
    "masked_fill.Tensor",
    "masked_fill.Tensor_out",
    "index_fill.int_Tensor",
    "index_fill.int_Tensor_out",
    "where.default",
    "lstm.data",
    "gru.data",
    "rnn_tanh.data",
    "rnn_relu.data",
}
NO_TENSORS = {"linspace", "logspace"}


@dataclass(frozen=True)
class Parameter:
    """An Operator.Parameter of launch.proto."""

    name: str
    kind: str
    list: bool
    optional: bool
    written: bool


@dataclass(frozen=True)
class Schema:
    """One overload of a listed operator."""

    name: str
    overload: str
    parameters: tuple[Parameter, ...]
    # PyTorch's OpOverload.
    operator: Any

    def to_json(self) -> Json:
        parameters = [vars(parameter) for parameter in self.parameters]
        return {"name": self.name, "overload": self.overload, "parameters": parameters}


def listed_name(name: str) -> str:
    """As ListedName in operators.h."""
    return name if name.endswith("__") else name.removesuffix("_")


@functools.cache
def headings() -> dict[str, str]:
    """The heading over each operator of the list, by its name."""
    found: dict[str, str] = {}
    heading = ""
    for line in LIST_FILE.read_text().splitlines():
        if line.startswith("["):
            heading = line.strip("[]")
        elif not line.startswith("#"):
            found |= dict.fromkeys(line.split(), heading)
    return found


def only_moves_data(name: str) -> bool:
    return headings().get(listed_name(name)) == "moving"


def read_parameter(argument: Any, operator_name: str) -> Parameter | None:
    """None if no step may give it a value."""
    declared = argument.real_type
    is_list = is_optional = False
    while declared.kind() in ("OptionalType", "ListType"):
        is_optional |= declared.kind() == "OptionalType"
        is_list |= declared.kind() == "ListType"
        declared = declared.getElementType()

    kind = KINDS_BY_PARAMETER.get(argument.name) or KINDS.get(str(declared))
    if operator_name in INDEXING and argument.name == "indices":
        kind = "KIND_INDICES"

    # With the names of sides, which count as texts, an overload is of no use to a step.
    names_sides = kind == "KIND_TEXT" and argument.name.startswith("dim")
    if kind is None or names_sides or (kind == "KIND_TENSOR" and operator_name in NO_TENSORS):
        return None

    is_written = argument.alias_info is not None and argument.alias_info.is_write
    return Parameter(argument.name, kind, is_list, is_optional, is_written)


def is_tensor_operator(operator: Any) -> bool:
    """Some overloads are TorchScript's arithmetic on numbers and lists."""
    try:
        torch._C._dispatch_find_schema_or_throw(
            operator._schema.name, operator._schema.overload_name
        )
    except RuntimeError:
        return False
    return all(str(result.type) == "Tensor" for result in operator._schema.returns)


def schemas_of(name: str) -> Iterator[Schema]:
    packet = getattr(torch.ops.aten, name, None)
    for overload in packet.overloads() if packet is not None else ():
        operator = getattr(packet, overload)
        if f"{listed_name(name)}.{overload}" in LEFT_OUT or not is_tensor_operator(operator):
            continue

        arguments = operator._schema.arguments
        parameters = [read_parameter(argument, listed_name(name)) for argument in arguments]
        if all(parameters):
            yield Schema(name, overload, tuple(filter(None, parameters)), operator)


@functools.cache
def all_schemas() -> dict[tuple[str, str], Schema]:
    """By name and overload."""
    names = [form for name in headings() for form in (name, f"{name}_")]
    return {(each.name, each.overload): each for name in names for each in schemas_of(name)}
