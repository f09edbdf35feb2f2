"""Matches the parameters of `solution` and `prepare` to a scope's tensors and numbers."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from inspect import Parameter
from typing import Any

from .report import NOWHERE, Location

Number = int | float
Numbers = dict[str, Number]
# Those given by position, and those given by keyword.
Arguments = tuple[tuple[Any, ...], dict[str, Any]]

POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)


@dataclass(frozen=True)
class Call:
    """What a function is given, in order: so many tensors, then `numbers`, then `keywords`."""

    tensor_count: int
    numbers: list[Number]
    keywords: Numbers


def definition(function: Callable[..., Any]) -> Location:
    """Where a function is defined, beneath its decorators."""
    code = getattr(inspect.unwrap(function), "__code__", None)
    return NOWHERE if code is None else (code.co_filename, code.co_firstlineno)


def evaluate(arguments: str, names: dict[str, Any]) -> Arguments:
    """The values of a list of Python arguments, such as "n, bias=False"."""
    call = f"(lambda *args, **kwargs: (args, kwargs))({arguments})"
    positional, keywords = eval(call, dict(names))
    return positional, keywords


def accepts(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    try:
        inspect.signature(function).bind(*args, **kwargs)
    except TypeError:
        return False
    return True


def number_named(name: str, numbers: Numbers) -> Number | None:
    """In either letter case, unless one has exactly this name."""
    if name in numbers:
        return numbers[name]

    for key, value in numbers.items():
        if key.lower() == name.lower():
            return value
    return None


def numbers_by_name(parameters: list[Parameter], numbers: Numbers) -> list[Number] | None:
    """None unless every parameter is named after a number."""
    values = []
    for parameter in parameters:
        value = number_named(parameter.name, numbers)
        if value is None:
            return None
        values.append(value)
    return values


def may_be_tensor(parameter: Parameter, tensors: list[str], numbers: Numbers) -> bool:
    name = parameter.name
    if name not in tensors and number_named(name, numbers) is not None:
        return False
    return parameter.default is Parameter.empty or parameter.default is None


def match(
    function: Callable[..., Any], tensors: list[str], input_count: int, numbers: Numbers
) -> Call | None:
    """The function takes all the tensors, or else the inputs alone. None if it does neither."""
    parameters = list(inspect.signature(function).parameters.values())
    positional = [parameter for parameter in parameters if parameter.kind in POSITIONAL]
    keyword_only = [each for each in parameters if each.kind is Parameter.KEYWORD_ONLY]
    is_variadic = any(parameter.kind is Parameter.VAR_POSITIONAL for parameter in parameters)

    has_room_for_outputs = is_variadic or len(positional) >= len(tensors)
    in_outputs_places = positional[input_count : len(tensors)]
    takes_outputs = has_room_for_outputs and all(
        may_be_tensor(parameter, tensors, numbers) for parameter in in_outputs_places
    )
    tensor_count = len(tensors) if takes_outputs else input_count

    # The required parameters that are left get numbers by name, or failing that in order.
    rest = positional[tensor_count:]
    required = [parameter for parameter in rest if parameter.default is Parameter.empty]
    values = numbers_by_name(required, numbers)
    if is_variadic or values is None:
        if len(positional) < len(tensors) and not takes_outputs:
            return None
        in_order = list(numbers.values())
        values = in_order if is_variadic else in_order[: len(required)]

    optional = [parameter.name for parameter in rest[len(values) :] + keyword_only]
    keywords = {name: numbers[name] for name in optional if name in numbers}

    if not accepts(function, (*tensors[:tensor_count], *values), keywords):
        return None
    return Call(tensor_count, values, keywords)
