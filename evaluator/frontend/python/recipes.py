"""Writes the recipe of a Triton kernel: see launch/recipe.py."""

import ast
import io
import pickle
import sys
from types import ModuleType
from typing import Any

import triton

from ...launch.recipe import Function, Recipe

LIBRARIES = ("triton.", "torch.")


class Writer:
    """Collects the submission's functions as the pickles come to them."""

    def __init__(self) -> None:
        self.functions: list[Function] = []
        self._indices: dict[int, int] = {}

    def add(self, function: Any) -> int:
        """Gives its index."""
        if id(function) in self._indices:
            return self._indices[id(function)]

        self._indices[id(function)] = index = len(self.functions)
        self.functions.append(Function(function.__name__, function.src, b""))

        nodes = ast.walk(ast.parse(function.src))
        named = {node.id for node in nodes if isinstance(node, ast.Name)}
        local = function.fn.__code__.co_varnames
        captured = function.get_capture_scope()
        scope = {name: captured[name] for name in named.difference(local) if name in captured}

        self.functions[index].scope = self.dump(scope)
        return index

    def dump(self, value: Any) -> bytes:
        writer = self

        class Pickler(pickle.Pickler):
            def persistent_id(self, value: Any) -> tuple[Any, ...] | None:
                return writer.stand_in_for(value)

        file = io.BytesIO()
        Pickler(file).dump(value)
        return file.getvalue()

    def stand_in_for(self, value: Any) -> tuple[Any, ...] | None:
        if isinstance(value, ModuleType):
            return "module", value.__name__

        home = getattr(value, "__module__", None) or ""
        name = getattr(value, "__name__", "") if callable(value) else ""
        if name and home.startswith(LIBRARIES) and getattr(sys.modules[home], name, None) is value:
            return "member", home, name
        if isinstance(value, triton.JITFunction):
            return "own", self.add(value)
        return None


def write_recipe(source: Any) -> bytes:
    """For Triton's ASTSource. Empty for a kernel in Gluon, or one that names what has no pickle."""
    if source.fn.is_gluon():
        return b""

    writer = Writer()
    try:
        writer.add(source.fn)
        constants = writer.dump(source.constants)
    except (pickle.PicklingError, TypeError, AttributeError):
        return b""
    return pickle.dumps(Recipe(writer.functions, tuple(source.signature.values()), constants))
