"""Decides which objects a parameter of C++ takes, as pybind11 does. conversion.h asks."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import torch

INT64 = range(-(2**63), 2**63)


class Mismatch(TypeError):
    """The arguments do not fit the function, whose body has not run."""


def out_of_range(number: Any) -> NoReturn:
    raise Mismatch(f"{number} is out of range for its parameter's type")


def only(kind: type) -> Callable[[Any], Any]:
    def check(given: Any) -> Any:
        if not isinstance(given, kind):
            raise TypeError
        return given

    return check


def to_int(given: Any) -> int:
    if isinstance(given, float | str | bytes):
        raise TypeError
    number = operator.index(given) if hasattr(given, "__index__") else int(given)
    if number not in INT64:
        out_of_range(number)
    return int(number)


def to_float(given: Any) -> float:
    if isinstance(given, str | bytes):
        raise TypeError
    return float(given)


def to_bool(given: Any) -> bool:
    if given is not None and not hasattr(given, "__bool__"):
        raise TypeError
    return bool(given)


def to_number(given: Any) -> int | float:
    return to_int(given) if isinstance(given, int) else to_float(given)


def to_sequence(given: Any) -> tuple[Any, ...]:
    if isinstance(given, str | bytes) or not isinstance(given, Sequence | torch.Tensor):
        raise TypeError
    return tuple(given)


def to_device(given: Any) -> torch.device:
    return torch.device(given) if isinstance(given, str) else only(torch.device)(given)


CONVERTERS: dict[str, Callable[[Any], Any]] = {
    "Tensor": only(torch.Tensor),
    "dtype": only(torch.dtype),
    "str": only(str),
    "int": to_int,
    "float": to_float,
    "bool": to_bool,
    "number": to_number,
    "sequence": to_sequence,
    "device": to_device,
}


def convert(given: Any, kind: str, length: int | None = None) -> Any:
    """Raises Mismatch. `length` is for a sequence that must have so many items."""
    try:
        converted = CONVERTERS[kind](given)
    except Mismatch:
        raise
    except TypeError:
        what = "None" if given is None else type(given).__name__
        raise Mismatch(f"{what} was given where C++ takes {kind}") from None

    if length is not None and len(converted) != length:
        raise Mismatch(f"{len(converted)} items were given where C++ takes {length}")
    return converted
