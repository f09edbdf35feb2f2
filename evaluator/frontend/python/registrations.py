"""The operators that a submission defines or implements with torch.library.Library."""

import functools
import inspect
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch.library import Library

from .extension.files import replaced
from .extension.library import preferred_on_gpu

# What stands between a submission and the Library that one of torch.library's functions makes.
GO_BETWEENS = (__file__, torch.library.__file__, functools.__file__)


def calling_file() -> str:
    frame = inspect.currentframe()
    while frame is not None and frame.f_code.co_filename in GO_BETWEENS:
        frame = frame.f_back
    return "" if frame is None else frame.f_code.co_filename


class Registrations:
    """Those of one execution of a submission."""

    def __init__(self, files: Collection[str]) -> None:
        self._files = files
        self._libraries: list[Library] = []
        # By the operator's qualified name, with any overload's, and then by the dispatch key.
        self._functions: dict[str, dict[str, Callable[..., Any]]] = {}

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Afterwards it undoes them, since the next case's execution will make them again."""
        make, implement = Library.__init__, Library.impl

        def make_and_note(library: Library, *args: Any, **kwargs: Any) -> None:
            make(library, *args, **kwargs)

            # One of a module that the submission imports is made only once, and must stay.
            if calling_file() in self._files:
                self._libraries.append(library)

        def implement_and_note(
            library: Library, op_name: Any, fn: Any, dispatch_key: str = "", **options: Any
        ) -> None:
            implement(library, op_name, fn, dispatch_key, **options)
            if library in self._libraries and library.ns != "aten":
                self._note(library, op_name, fn, dispatch_key)

        try:
            with (
                replaced(Library, "__init__", make_and_note),
                replaced(Library, "impl", implement_and_note),
            ):
                yield
        finally:
            for library in reversed(self._libraries):
                library._destroy()

    def find(self, operator: Any) -> Callable[..., Any] | None:
        """The function that a call on the GPU would run."""
        is_overload = isinstance(operator, torch._ops.OpOverload)
        name = operator.name() if is_overload else getattr(operator, "_qualified_op_name", "")
        return preferred_on_gpu(self._functions.get(name, {}))

    def _note(self, library: Library, operator: Any, function: Any, key: str) -> None:
        name = operator if isinstance(operator, str) else operator.name()
        qualified_name = f"{library.ns}::{name.rpartition('::')[2]}"

        by_key = self._functions.setdefault(qualified_name, {})
        by_key[key or library.dispatch_key or "CatchAll"] = function
