"""Calls a submission's `prepare` and `solution` for one scope."""

import inspect
from types import ModuleType
from typing import Any

import torch

from . import calling
from .memory import Memory
from .messages import Scope, Tensor
from .recording import Recording
from .report import Report


def describe(tensor: torch.Tensor) -> str:
    return f"{str(tensor.dtype).removeprefix('torch.')}{list(tensor.shape)}"


def sides(tensor: torch.Tensor) -> list[int]:
    return [side for side in tensor.shape if side != 1]


class Wrapper:
    def __init__(self, scope: Scope, main_file: str, memory: Memory, recording: Recording, report: Report) -> None:
        self._scope, self._main_file = scope, main_file
        self._memory, self._recording, self._report = memory, recording, report
        self._tensors = {declared: memory.declare(index, declared) for index, declared in enumerate(scope.tensors)}

    def run(self, module: ModuleType) -> None:
        if not hasattr(module, "solution"):
            usage = self._usage("solution", self._scope.tensors)
            self._report.refuse("INVALID_PLAN", f"the file must define {usage}", (self._main_file, 0))
        weights = [tensor for tensor in self._scope.tensors if tensor.weight]
        if weights and hasattr(module, "prepare"):
            self._call("prepare", module.prepare, weights)
            self._recording.end_prepare()
        self._call("solution", module.solution, self._scope.tensors)

    def _usage(self, name: str, tensors: list[Tensor]) -> str:
        return f"`{name}({', '.join([*(tensor.name for tensor in tensors), *self._scope.numbers])})`"

    def _call(self, name: str, function: Any, tensors: list[Tensor]) -> None:
        usage = self._usage(name, tensors)
        if not callable(function) or hasattr(function, "arg_names") or inspect.isclass(function):
            self._report.refuse("INVALID_PLAN", f"{usage} must be a plain Python function", (self._main_file, 0))
        where = calling.definition(function)
        inputs = [tensor for tensor in tensors if not tensor.writable]
        call = calling.match(function, [tensor.name for tensor in tensors], len(inputs), self._scope.numbers)
        if call is None:
            message = f"the signature must be {usage}; trailing numbers may be left out"
            self._report.refuse("INVALID_PLAN", message, where)
        in_place = call.tensor_count == len(tensors)
        given = [self._tensors[tensor] for tensor in (tensors if in_place else inputs)]
        result = function(*given, *call.numbers, **call.keywords)

        outputs = [tensor for tensor in tensors if tensor.writable]
        results = list(result) if isinstance(result, tuple | list) else [result]
        if len(results) == len(outputs) and all(isinstance(item, torch.Tensor) for item in results):
            for output, item in zip(outputs, results, strict=True):
                if problem := self._deliver(output, item):
                    self._report.refuse("INVALID_PLAN", problem, where)
        elif not in_place:
            names = ", ".join(output.name for output in outputs)
            self._report.refuse("INVALID_PLAN", f"`{name}` must return {names}, or else be {usage}", where)

    def _deliver(self, declared: Tensor, result: torch.Tensor) -> str | None:
        """Makes a returned tensor the output, unless that was written in place. Says why if it cannot."""
        output = self._tensors[declared]
        to = self._memory.place(output)
        if self._recording.is_used(to.allocation):
            return None
        if result.dtype != output.dtype or sides(result) != sides(output):
            return f"`{declared.name}` is {describe(output)}, but `solution` returned {describe(result)}"
        if not result.is_contiguous():
            return f"the tensor that `solution` returned as `{declared.name}` is not contiguous"
        source = self._memory.place(result)
        if source != to and not self._recording.adopt(source.allocation, to.allocation):
            self._recording.copy(to, source, output.nbytes)
            self._report.note(
                f"The returned `{declared.name}` is not a new tensor of its own, so a copy of it is timed."
            )
        return None
