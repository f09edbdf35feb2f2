"""The operators that TORCH_LIBRARY defines for torch.ops."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import torch

from ..report import Report
from .bridge import NativeFunction
from .conversion import Mismatch
from .module import reporting_failure

Function = TypeVar("Function")

# The dispatch keys whose functions serve a call on the GPU, from the most preferred.
GPU_KEYS = (
    "CUDA",
    "CompositeExplicitAutograd",
    "CompositeImplicitAutograd",
    "CatchAll",
    "AutogradCUDA",
    "Autograd",
)


def preferred_on_gpu(by_key: Mapping[str, Function]) -> Function | None:
    return next((by_key[key] for key in GPU_KEYS if key in by_key), None)


def inferred_schema(name: str, types: tuple[Any, ...]) -> str:
    """`types` has the result's and then each parameter's."""
    result, *parameters = types
    listed = ", ".join(f"{kind} _{index}" for index, kind in enumerate(parameters))
    results = result if isinstance(result, str) else f"({', '.join(result)})"
    return f"{name}({listed}) -> {results}"


def in_order(schema: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Any]:
    """A value for each of the schema's arguments. Raises Mismatch."""
    remaining = schema.arguments[len(args) :]
    named = {each.name: each.default_value for each in remaining if each.has_default_value()}
    named |= kwargs

    if len(args) > len(schema.arguments) or set(named) != {each.name for each in remaining}:
        raise Mismatch(f"they do not fit {schema}")
    return [*args, *(named[each.name] for each in remaining)]


class Operators:
    """The operators of all extensions, until `close`."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self._libraries: list[torch.library.Library] = []
        # By the qualified name, then the overload's name, and then the dispatch key.
        self._functions: dict[str, dict[str, dict[str, NativeFunction]]] = {}

    def define(self, space: str, schema: str) -> None:
        library = torch.library.Library(space, "FRAGMENT")
        self._libraries.append(library)

        name = library.define(schema.removeprefix(f"{space}::"))
        self._overloads(space, name)

    def implement(self, space: str, name: str, function: NativeFunction, key: str) -> None:
        self._overloads(space, name)[key] = function

    def find(self, qualified_name: str) -> Callable[..., Any] | None:
        """None unless an extension has a function for it, since Python may have one."""
        if not any(self._functions.get(qualified_name, {}).values()):
            return None
        return functools.partial(self._call, qualified_name)

    def close(self) -> None:
        for library in self._libraries:
            library._destroy()

    def _overloads(self, space: str, name: str) -> dict[str, NativeFunction]:
        """`name` may have a namespace, an overload's name, and the rest of a schema."""
        plain, _, overload = name.partition("(")[0].strip().rpartition("::")[2].partition(".")
        return self._functions.setdefault(f"{space}::{plain}", {}).setdefault(overload, {})

    def _call(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        with reporting_failure(self._report):
            reasons = []
            for overload, by_key in self._functions[name].items():
                schema = torch._C._get_schema(name, overload)
                try:
                    arguments = in_order(schema, args, kwargs)
                    return function_for_gpu(schema, by_key)(*arguments)
                except Mismatch as mismatch:
                    reasons.append(str(mismatch))

            raise RuntimeError(f"{name}(): incompatible arguments: {'; or '.join(reasons)}")


def function_for_gpu(schema: Any, by_key: dict[str, NativeFunction]) -> NativeFunction:
    function = preferred_on_gpu(by_key)
    if function is None:
        raise NotImplementedError(f"{schema.name} has no implementation for CUDA")
    if function.arity != len(schema.arguments):
        raise RuntimeError(f"a function of {function.arity} parameters implements {schema}")
    return function


class Block:
    """What the body of one TORCH_LIBRARY or TORCH_LIBRARY_IMPL talks to."""

    def __init__(self, operators: Operators, space: str, key: str) -> None:
        self._operators = operators
        self._space = space
        self._key = key

    def define(self, name_or_schema: str, types: tuple[Any, ...] = ()) -> None:
        is_name = types and "(" not in name_or_schema
        schema = inferred_schema(name_or_schema, types) if is_name else name_or_schema
        self._operators.define(self._space, schema)

    def implement(self, name: str, function: NativeFunction, key: str) -> None:
        self._operators.implement(self._space, name, function, key or self._key)
