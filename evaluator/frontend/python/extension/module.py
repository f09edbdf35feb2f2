"""The module that PYBIND11_MODULE fills, and its functions."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from ..report import Fault, Report
from .bridge import NativeFunction
from .conversion import Mismatch


@contextmanager
def reporting_failure(report: Report) -> Iterator[None]:
    """Makes an exception count, even if the answer catches it and falls back on PyTorch."""
    try:
        yield
    except Exception as error:
        report.kernel_failed(error, "RUNTIME_ERROR")
        raise


class Overload:
    """A function of C++, with the names and defaults that py::arg has given its parameters."""

    def __init__(self, function: NativeFunction, parameters: list[tuple[Any, ...]]) -> None:
        """Each parameter is a name, or a name and a default."""
        self._function = function
        self.arity = function.arity
        self._names = [parameter[0] for parameter in parameters]
        self._defaults = dict(parameter for parameter in parameters if len(parameter) == 2)
        self.least_arity = self.arity - len(self._defaults)

    def __call__(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Raises Mismatch if the arguments do not fit."""
        remaining = self._names[len(args) :]
        for name in kwargs:
            if name not in remaining:
                raise Mismatch(f"it has no further parameter that py::arg names {name}")

        named = self._defaults | kwargs
        arguments = [*args, *(named[name] for name in remaining if name in named)]
        if len(arguments) != self._function.arity:
            given = len(args) + len(kwargs)
            raise Mismatch(f"it takes {self._function.arity} arguments, and was given {given}")
        return self._function(*arguments)


class Function:
    """Calls the first of its overloads that takes the arguments."""

    def __init__(self, name: str, report: Report) -> None:
        self.__name__ = name
        self._report = report
        self.overloads: list[Overload] = []

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        with reporting_failure(self._report):
            reasons = []
            for overload in self.overloads:
                try:
                    return overload(args, kwargs)
                except Mismatch as mismatch:
                    reasons.append(str(mismatch))

            reason = "; or ".join(reasons)
            raise TypeError(f"{self.__name__}(): incompatible function arguments: {reason}")

    def __deepcopy__(self, memo: Any) -> "Function":
        return self


def new_module(name: str, report: Report) -> ModuleType:
    module = ModuleType(name)

    def missing(attribute: str) -> Any:
        defined = [key for key, value in vars(module).items() if isinstance(value, Function)]
        error = AttributeError(
            f"the extension {name} has no function {attribute}. It has: {', '.join(defined)}"
        )

        # Python and PyTorch probe any object for names of their own.
        if not attribute.startswith("_"):
            report.kernel_failed(error, "RUNTIME_ERROR")
        raise error

    vars(module)["__getattr__"] = missing
    return module


def define(
    report: Report, module: ModuleType, name: str, native: NativeFunction, *extras: Any
) -> None:
    """`m.def`. An extra is a docstring, a parameter, or None."""
    function = vars(module).get(name)
    if not isinstance(function, Function):
        function = vars(module)[name] = Function(name, report)

    parameters = [extra for extra in extras if isinstance(extra, tuple)]
    function.overloads.append(Overload(native, parameters))
    function.__doc__ = next((extra for extra in extras if isinstance(extra, str)), None)


def entry_point_of(module: ModuleType) -> Function:
    functions = {name: each for name, each in vars(module).items() if isinstance(each, Function)}
    if len(functions) == 1:
        return next(iter(functions.values()))
    if "forward" in functions:
        return functions["forward"]

    raise Fault(
        "INVALID_PLAN",
        f"the extension has the functions [{', '.join(functions)}], and must have only one, or one "
        "called forward. Otherwise add a Python file that loads it and defines `solution`",
    )


def solution_of(
    module: ModuleType, inputs: list[int], tensor_count: int, scalar_count: int
) -> Callable[..., Any]:
    """For an extension that came without Python. `inputs` are indices among the tensors."""
    function = entry_point_of(module)
    overload = function.overloads[0]

    def solution(*arguments: Any) -> Any:
        scalars = list(arguments[len(arguments) - scalar_count :])
        for tensors in ([arguments[index] for index in inputs], list(arguments[:tensor_count])):
            if overload.least_arity <= len(tensors) + scalar_count <= overload.arity:
                return function(*tensors, *scalars)

        raise Fault(
            "INVALID_PLAN",
            f"{function.__name__} takes {overload.arity} arguments. It must take the {len(inputs)} "
            f"inputs, or all {tensor_count} tensors, and then the {scalar_count} scalars",
        )

    return solution
