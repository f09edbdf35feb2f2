"""Matches the parameters of `solution` and `prepare` to a scope's tensors and numbers."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from inspect import Parameter
from typing import Any

from .report import NOWHERE, Location

Numbers = dict[str, int | float]
POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)


@dataclass(frozen=True)
class Call:
    tensor_count: int
    numbers: list[int | float]
    keywords: Numbers


def definition(function: Callable[..., Any]) -> Location:
    code = getattr(inspect.unwrap(function), "__code__", None)
    return NOWHERE if code is None else (code.co_filename, code.co_firstlineno)


def evaluate(arguments: str, names: dict[str, Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """The values of a list of Python arguments."""
    positional, keywords = eval(
        f"(lambda *args, **kwargs: (args, kwargs))({arguments})", dict(names)
    )
    return positional, keywords


def accepts(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    try:
        inspect.signature(function).bind(*args, **kwargs)
    except TypeError:
        return False
    return True


def number_for(name: str, numbers: Numbers) -> int | float | None:
    return numbers.get(
        name, next((value for key, value in numbers.items() if key.lower() == name.lower()), None)
    )


def match(
    function: Callable[..., Any], tensors: list[str], input_count: int, numbers: Numbers
) -> Call | None:
    """The function takes all the tensors, or else the inputs alone. None if it does neither."""
    parameters = list(inspect.signature(function).parameters.values())
    positional = [parameter for parameter in parameters if parameter.kind in POSITIONAL]
    takes_any = any(parameter.kind is Parameter.VAR_POSITIONAL for parameter in parameters)

    def may_be_tensor(parameter: Parameter) -> bool:
        is_number = (
            parameter.name not in tensors and number_for(parameter.name, numbers) is not None
        )
        return not is_number and (parameter.default is Parameter.empty or parameter.default is None)

    outputs = positional[input_count : len(tensors)]
    in_place = (takes_any or len(positional) >= len(tensors)) and all(map(may_be_tensor, outputs))
    tensor_count = len(tensors) if in_place else input_count

    rest = positional[tensor_count:]
    required = [parameter for parameter in rest if parameter.default is Parameter.empty]
    values = [
        value
        for parameter in required
        if (value := number_for(parameter.name, numbers)) is not None
    ]
    if takes_any or len(values) < len(required):
        if len(positional) < len(tensors) and not in_place:
            return None
        values = list(numbers.values())[: None if takes_any else len(required)]
    optional = rest[len(values) :] + [p for p in parameters if p.kind is Parameter.KEYWORD_ONLY]
    keywords = {p.name: numbers[p.name] for p in optional if p.name in numbers}
    fits = accepts(function, (*tensors[:tensor_count], *values), keywords)
    return Call(tensor_count, values, keywords) if fits else None
