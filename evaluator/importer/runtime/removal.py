"""Runs a source without one of its operators, as a kernel that skips that operator would."""

import sys
from typing import Any, NamedTuple

import torch
from torch.overrides import TorchFunctionMode


class Site(NamedTuple):
    """A place in model.py at which an operator is called, perhaps many times."""

    line: int
    name: str
    # Tells apart the places on one line that call this operator.
    number: int


class Removal(NamedTuple):
    """At the site, one argument takes the place of the result."""

    line: int
    name: str
    number: int
    argument: int
    in_place: bool

    @property
    def site(self) -> Site:
        return Site(self.line, self.name, self.number)


class Sites:
    """Numbers the sites of one run, in the order in which they are first reached."""

    def __init__(self) -> None:
        self._instructions: dict[tuple[int, str], list[int]] = {}

    def of(self, function: Any) -> Site | None:
        """Of the call that is being made. None if it does not come from model.py."""
        frame: Any = sys._getframe()
        while frame is not None and frame.f_code.co_filename != "model.py":
            frame = frame.f_back
        if frame is None:
            return None

        name = getattr(function, "__name__", "").strip("_")
        known = self._instructions.setdefault((frame.f_lineno, name), [])
        if frame.f_lasti not in known:
            known.append(frame.f_lasti)
        return Site(frame.f_lineno, name, known.index(frame.f_lasti))


def can_stand_for(argument: Any, result: Any) -> bool:
    if not torch.is_tensor(argument) or not torch.is_tensor(result):
        return False
    return bool(argument.shape == result.shape and argument.dtype == result.dtype)


class Without(TorchFunctionMode):  # type: ignore[misc]
    """Makes one removal, given as a plain tuple."""

    def __init__(self, removal: tuple[Any, ...]) -> None:
        super().__init__()
        self._removal = Removal(*removal)
        self._sites = Sites()

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if self._sites.of(function) != self._removal.site:
            return function(*args, **kwargs)

        argument = args[self._removal.argument]
        if self._removal.in_place:
            return argument

        result = function(*args, **kwargs)
        return result.copy_(argument) if can_stand_for(argument, result) else result
