"""Calls a submission's `prepare` and `solution`, or its `ModelNew`, for one scope."""

import inspect
import math
from types import ModuleType
from typing import Any, NoReturn

import torch

from . import binding, calling
from .construction import tensors_in
from .memory import Memory, sides
from .messages import Module, Scope, Tensor
from .operators import Operators
from .recording import Recording
from .report import Location, Report

# For a problem that has no [module].
NO_ARGUMENTS = Module(init="", forward="", state={})


def describe(tensor: torch.Tensor) -> str:
    """Such as "float32[8, 32]"."""
    type_name = str(tensor.dtype).removeprefix("torch.")
    return f"{type_name}{list(tensor.shape)}"


def names_of(tensors: list[Tensor]) -> str:
    return ", ".join(tensor.name for tensor in tensors)


def outputs_among(tensors: list[Tensor]) -> list[Tensor]:
    return [tensor for tensor in tensors if tensor.writable]


def is_plain_function(function: Any) -> bool:
    if not callable(function):
        return False

    is_triton_kernel = hasattr(function, "arg_names")
    return not is_triton_kernel and not inspect.isclass(function)


class Wrapper:
    """Gives a submission's host code the tensors of one scope, and makes outputs of its results.

    A wrong signature or result is refused as INVALID_PLAN. What the code raises is passed on.
    """

    def __init__(
        self,
        scope: Scope,
        main_file: str,
        memory: Memory,
        operators: Operators,
        recording: Recording,
        report: Report,
    ) -> None:
        self._scope = scope
        self._whole_file: Location = (main_file, 0)
        self._memory = memory
        self._operators = operators
        self._recording = recording
        self._report = report

        self._tensors: dict[Tensor, torch.Tensor] = {}
        for index, declared in enumerate(scope.tensors):
            self._tensors[declared] = memory.declare(index, declared)

    def run(self, module: ModuleType) -> None:
        if hasattr(module, "solution"):
            self._run_solution(module)
        elif hasattr(module, "ModelNew"):
            self._run_model(module.ModelNew)
        else:
            usage = self._usage("solution", self._scope.tensors)
            self._refuse(f"the file must define {usage} or `ModelNew`", self._whole_file)

    def _run_solution(self, module: ModuleType) -> None:
        weights = [tensor for tensor in self._scope.tensors if tensor.weight]
        if weights and hasattr(module, "prepare"):
            self._call("prepare", module.prepare, weights)
            self._recording.end_prepare()

        self._call("solution", module.solution, self._scope.tensors)

    def _run_model(self, model_class: Any) -> None:
        if torch.nn.Module not in getattr(model_class, "__mro__", ()):
            self._refuse("`ModelNew` must be a subclass of nn.Module", self._whole_file)

        declared = self._scope.module or NO_ARGUMENTS
        init_arguments = self._arguments("ModelNew", model_class.__init__, declared.init)

        with torch.no_grad():
            model = self._construct(model_class, init_arguments, declared.state)
            if self._scope.module is None:
                self._call("forward", model.forward, self._scope.tensors)
                return

            args, kwargs = self._arguments("forward", model_class.forward, declared.forward)
            result = model(*args, **kwargs)

        where = calling.definition(model.forward)
        self._deliver_from_forward(tensors_in([args, kwargs]), tensors_in(result), where)

    def _deliver_from_forward(
        self, arguments: list[torch.Tensor], results: list[torch.Tensor], where: Location
    ) -> None:
        """An output that is among the arguments is written in place, and may be returned too."""
        given = {self._memory.find(tensor) for tensor in arguments}
        in_place = set()
        returned = []
        for output in outputs_among(self._scope.tensors):
            allocation = self._memory.find(self._tensors[output])
            if allocation in given:
                in_place.add(allocation)
            else:
                returned.append(output)

        own = [each for each in results if each.numel() and self._memory.find(each) not in in_place]
        if not self._deliver_all("forward", returned, own, where):
            wanted = names_of(returned) or "no new tensor, and write its arguments in place"
            self._refuse(f"`forward` must return {wanted}", where)

    def _construct(
        self, model_class: Any, arguments: calling.Arguments, weight_names: dict[str, str]
    ) -> torch.nn.Module:
        """A ModelNew whose parameters are the scope's weights. `weight_names` is a Module.state."""
        args, kwargs = arguments
        with self._operators.constructing() as construction:
            model = model_class(*args, **kwargs)

        tensors = self._tensors_by_name()
        state = {path: tensors[name] for path, name in weight_names.items()}
        binding.bind(model, state, construction, self._memory, self._report)
        return model

    def _arguments(self, name: str, method: Any, text: str) -> calling.Arguments:
        """Evaluates the problem's `text` for a method of ModelNew, which must accept the result."""
        builtins = {"torch": torch, "inf": math.inf, "nan": math.nan}
        names = {**builtins, **self._scope.numbers, **self._tensors_by_name()}
        args, kwargs = calling.evaluate(text, names)

        with_self = (None, *args)
        if not calling.accepts(method, with_self, kwargs):
            self._refuse(f"this problem calls `{name}({text})`", calling.definition(method))
        return args, kwargs

    def _call(self, name: str, function: Any, tensors: list[Tensor]) -> None:
        """Calls a function that takes all of `tensors`, or that returns the outputs among them."""
        usage = self._usage(name, tensors)
        if not is_plain_function(function):
            self._refuse(f"{usage} must be a plain Python function", self._whole_file)
        where = calling.definition(function)

        tensor_names = [tensor.name for tensor in tensors]
        inputs = [tensor for tensor in tensors if not tensor.writable]
        call = calling.match(function, tensor_names, len(inputs), self._scope.numbers)
        if call is None:
            self._refuse(f"the signature must be {usage}; trailing numbers may be left out", where)

        takes_outputs = call.tensor_count == len(tensors)
        taken = tensors if takes_outputs else inputs
        given = [self._tensors[tensor] for tensor in taken]
        result = function(*given, *call.numbers, **call.keywords)

        outputs = outputs_among(tensors)
        returned_outputs = self._deliver_all(name, outputs, result, where)
        if not returned_outputs and not takes_outputs:
            self._refuse(f"`{name}` must return {names_of(outputs)}, or else be {usage}", where)

    def _deliver_all(self, name: str, outputs: list[Tensor], result: Any, where: Location) -> bool:
        """False unless the result is one tensor for each output."""
        results = list(result) if isinstance(result, tuple | list) else [result]
        if len(results) != len(outputs):
            return False
        if not all(isinstance(item, torch.Tensor) for item in results):
            return False

        for output, item in zip(outputs, results, strict=True):
            self._deliver(name, output, item, where)
        return True

    def _deliver(self, name: str, declared: Tensor, result: torch.Tensor, where: Location) -> None:
        """Makes a returned tensor the output, unless that was written in place."""
        output = self._tensors[declared]
        to = self._memory.place(output)
        if to.allocation in self._recording.used():
            return

        subject = f"`{declared.name}`"
        if result.dtype != output.dtype or sides(result.shape) != sides(output.shape):
            message = f"{subject} is {describe(output)}, but `{name}` returned {describe(result)}"
            self._refuse(message, where)
        if not result.is_contiguous():
            self._refuse(f"the tensor that `{name}` returned as {subject} is not contiguous", where)

        source = self._memory.place(result)
        if source == to or self._recording.adopt(source.allocation, to.allocation):
            return

        self._recording.copy(to, source, output.nbytes)
        self._report.note(
            f"The returned {subject} is not a new tensor of its own, so a copy of it is timed."
        )

    def _tensors_by_name(self) -> dict[str, torch.Tensor]:
        return {declared.name: tensor for declared, tensor in self._tensors.items()}

    def _usage(self, name: str, tensors: list[Tensor]) -> str:
        """The full signature, for messages."""
        parameters = [tensor.name for tensor in tensors] + list(self._scope.numbers)
        return f"`{name}({', '.join(parameters)})`"

    def _refuse(self, message: str, where: Location) -> NoReturn:
        self._report.refuse("INVALID_PLAN", message, where)
