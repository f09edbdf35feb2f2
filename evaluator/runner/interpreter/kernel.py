"""A kernel from its recipe, and its launches."""

import importlib
import io
import linecache
import pickle
from collections.abc import Iterator, Sequence
from typing import Any

import numpy
import triton
import triton.language as tl
from triton.runtime import interpreter

from ...launch.recipe import Function, Recipe
from . import syntax


class Kernel:
    """Raises whatever goes wrong with a recipe that this process cannot follow."""

    def __init__(self, pickled: bytes) -> None:
        recipe: Recipe = pickle.loads(pickled)
        self._recipe = recipe
        self._functions: dict[int, Any] = {}
        self._constants: dict[tuple[int, ...], Any] = self._load(recipe.constants)
        self._kernel = self._function(0)

    def launch(self, grid: tuple[int, int, int], arguments: Sequence[bytes]) -> None:
        """`arguments` are the bytes of the PTX's parameters."""
        values = self._values((), self._recipe.signature, iter(arguments))
        with numpy.errstate(all="ignore"):
            self._kernel.run(*values, grid=grid, warmup=False)

    def _values(
        self, path: tuple[int, ...], kinds: tuple[Any, ...], arguments: Iterator[bytes]
    ) -> list[Any]:
        values = []
        for index, kind in enumerate(kinds):
            here = (*path, index)
            if isinstance(kind, tuple):
                values.append(tuple(self._values(here, kind, arguments)))
            elif kind == "constexpr":
                values.append(self._constants[here])
            else:
                values.append(scalar(kind, next(arguments)))
        return values

    def _function(self, index: int) -> Any:
        if index not in self._functions:
            function = self._recipe.functions[index]
            self._functions[index] = define(function, f"<kernel {id(self)}.{index}>", self._load)
        return self._functions[index]

    def _load(self, pickled: bytes) -> Any:
        kernel = self

        class Unpickler(pickle.Unpickler):
            def persistent_load(self, stand_in: Any) -> Any:
                kind, *place = stand_in
                if kind == "own":
                    return kernel._function(*place)

                module = importlib.import_module(place[0])
                return module if kind == "module" else member_of(module, place[1])

        return Unpickler(io.BytesIO(pickled)).load()


def member_of(module: Any, name: str) -> Any:
    member = getattr(module, name)
    if not tl.core.is_builtin(member) or not hasattr(tl, name):
        return member

    # The interpreter replaces the language's built-in functions only while a kernel runs.
    return lambda *args, **kwargs: getattr(tl, name)(*args, **kwargs)


def define(function: Function, file: str, load: Any) -> Any:
    source = syntax.rewritten(function.source)

    # The interpreter reads the source through this cache, and looks for the language in the scope.
    linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
    scope = {"__name__": "kernel", "_language": tl, **syntax.SCOPE, **load(function.scope)}

    defined: dict[str, Any] = {}
    exec(compile(source, file, "exec", dont_inherit=True), scope, defined)
    return triton.jit(defined[function.name])


def scalar(kind: str, value: bytes) -> Any:
    """A pointer or a number, of the type that the kernel was compiled for."""
    dtype = tl.str_to_ty(kind, None)
    data = numpy.frombuffer(value, interpreter._get_np_dtype(dtype)).copy()
    return tl.tensor(interpreter.TensorHandle(data, dtype), dtype)
