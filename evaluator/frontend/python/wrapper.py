"""Calls a submission's `prepare` and `solution`, or its `ModelNew`, for one scope."""

import inspect
import math
from types import ModuleType
from typing import Any

import torch

from . import binding, calling
from .memory import Memory, sides
from .messages import Module, Scope, Tensor
from .operators import Operators
from .recording import Recording
from .report import Location, Report


def describe(tensor: torch.Tensor) -> str:
    return f"{str(tensor.dtype).removeprefix('torch.')}{list(tensor.shape)}"


def names_of(tensors: list[Tensor]) -> str:
    return ", ".join(tensor.name for tensor in tensors)


class Wrapper:
    def __init__(
        self,
        scope: Scope,
        main_file: str,
        memory: Memory,
        operators: Operators,
        recording: Recording,
        report: Report,
    ) -> None:
        self._scope, self._main_file, self._operators = scope, main_file, operators
        self._memory, self._recording, self._report = memory, recording, report
        self._tensors = {
            declared: memory.declare(index, declared)
            for index, declared in enumerate(scope.tensors)
        }

    def run(self, module: ModuleType) -> None:
        if hasattr(module, "solution"):
            self._run_solution(module)
        elif hasattr(module, "ModelNew"):
            self._run_model(module.ModelNew)
        else:
            usage = self._usage("solution", self._scope.tensors)
            self._report.refuse(
                "INVALID_PLAN", f"the file must define {usage} or `ModelNew`", (self._main_file, 0)
            )

    def _run_solution(self, module: ModuleType) -> None:
        weights = [tensor for tensor in self._scope.tensors if tensor.weight]
        if weights and hasattr(module, "prepare"):
            self._call("prepare", module.prepare, weights)
            self._recording.end_prepare()
        self._call("solution", module.solution, self._scope.tensors)

    def _run_model(self, model_class: Any) -> None:
        if torch.nn.Module not in getattr(model_class, "__mro__", ()):
            self._report.refuse(
                "INVALID_PLAN", "`ModelNew` must be a subclass of nn.Module", (self._main_file, 0)
            )
        declared = self._scope.module or Module("", "", {})
        tensors = {tensor.name: value for tensor, value in self._tensors.items()}
        names = {"torch": torch, "inf": math.inf, "nan": math.nan, **self._scope.numbers, **tensors}

        def arguments(name: str, method: Any, text: str) -> tuple[tuple[Any, ...], dict[str, Any]]:
            args, kwargs = calling.evaluate(text, names)
            if not calling.accepts(method, (None, *args), kwargs):
                self._report.refuse(
                    "INVALID_PLAN",
                    f"this problem calls `{name}({text})`",
                    calling.definition(method),
                )
            return args, kwargs

        args, kwargs = arguments("ModelNew", model_class.__init__, declared.init)
        with torch.no_grad():
            with self._operators.constructing() as construction:
                model = model_class(*args, **kwargs)
            state = {path: tensors[name] for path, name in declared.state.items()}
            binding.bind(model, state, construction, self._memory, self._report)
            if self._scope.module is None:
                self._call("forward", model.forward, self._scope.tensors)
                return
            args, kwargs = arguments("forward", model_class.forward, declared.forward)
            result = model(*args, **kwargs)
        where = calling.definition(model.forward)
        outputs = [tensor for tensor in self._scope.tensors if tensor.writable]
        if not self._deliver_all("forward", outputs, result, where):
            self._report.refuse("INVALID_PLAN", f"`forward` must return {names_of(outputs)}", where)

    def _usage(self, name: str, tensors: list[Tensor]) -> str:
        return (
            f"`{name}({', '.join([*(tensor.name for tensor in tensors), *self._scope.numbers])})`"
        )

    def _call(self, name: str, function: Any, tensors: list[Tensor]) -> None:
        usage = self._usage(name, tensors)
        if not callable(function) or hasattr(function, "arg_names") or inspect.isclass(function):
            self._report.refuse(
                "INVALID_PLAN", f"{usage} must be a plain Python function", (self._main_file, 0)
            )
        where = calling.definition(function)
        inputs = [tensor for tensor in tensors if not tensor.writable]
        call = calling.match(
            function, [tensor.name for tensor in tensors], len(inputs), self._scope.numbers
        )
        if call is None:
            message = f"the signature must be {usage}; trailing numbers may be left out"
            self._report.refuse("INVALID_PLAN", message, where)
        in_place = call.tensor_count == len(tensors)
        given = [self._tensors[tensor] for tensor in (tensors if in_place else inputs)]
        result = function(*given, *call.numbers, **call.keywords)

        outputs = [tensor for tensor in tensors if tensor.writable]
        if not self._deliver_all(name, outputs, result, where) and not in_place:
            self._report.refuse(
                "INVALID_PLAN",
                f"`{name}` must return {names_of(outputs)}, or else be {usage}",
                where,
            )

    def _deliver_all(self, name: str, outputs: list[Tensor], result: Any, where: Location) -> bool:
        """False unless the result is one tensor for each output."""
        results = list(result) if isinstance(result, tuple | list) else [result]
        if len(results) != len(outputs) or not all(
            isinstance(item, torch.Tensor) for item in results
        ):
            return False
        for output, item in zip(outputs, results, strict=True):
            if problem := self._deliver(name, output, item):
                self._report.refuse("INVALID_PLAN", problem, where)
        return True

    def _deliver(self, name: str, declared: Tensor, result: torch.Tensor) -> str | None:
        """Makes a returned tensor the output, unless that was written in place. Says why if it cannot."""
        output = self._tensors[declared]
        to = self._memory.place(output)
        if to.allocation in self._recording.used():
            return None
        if result.dtype != output.dtype or sides(result.shape) != sides(output.shape):
            return (
                f"`{declared.name}` is {describe(output)}, but `{name}` returned {describe(result)}"
            )
        if not result.is_contiguous():
            return f"the tensor that `{name}` returned as `{declared.name}` is not contiguous"
        source = self._memory.place(result)
        if source != to and not self._recording.adopt(source.allocation, to.allocation):
            self._recording.copy(to, source, output.nbytes)
            self._report.note(
                f"The returned `{declared.name}` is not a new tensor of its own, so a copy of it is timed."
            )
        return None
