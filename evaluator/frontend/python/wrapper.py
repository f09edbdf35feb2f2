"""Calls a submission's entry point for one scope: `solution`, `ModelNew` or a function."""

import inspect
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any, NoReturn

import torch

from ...problem.data_types import DTYPE_OF_NAME, PACKED_AS
from . import binding, calling, modes
from .memory import Memory, sides, tensors_in
from .messages import Module, Scope, Tensor
from .operators import Operators
from .recording import Recording
from .report import Location, Report

# For a problem that has no [module].
NO_ARGUMENTS = Module(init="", forward="", state={})

# The entry points of GPU MODE and of SOL-ExecBench.
FUNCTION_NAMES = ("custom_kernel", "run")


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


@contextmanager
def default_type(name: str) -> Iterator[None]:
    """Gives parameters the type of a problem that was cast. "f32" keeps what the answer has set."""
    if name == "f32":
        yield
        return

    before = torch.get_default_dtype()
    torch.set_default_dtype(DTYPE_OF_NAME[name])
    try:
        yield
    finally:
        torch.set_default_dtype(before)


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

        self._tensors = {declared: memory.declare(declared) for declared in scope.tensors}
        for index, (declared, tensor) in enumerate(self._tensors.items()):
            memory.place(tensor).allocation.stand_for(index, declared.name, declared.writable)
        # The results of the first of two calls are of no use.
        self._is_first_call = False

    def run(self, module: ModuleType) -> None:
        function = self._scope.function
        names = [function.name, *FUNCTION_NAMES] if function else FUNCTION_NAMES
        name = next((name for name in names if hasattr(module, name)), None)

        if hasattr(module, "solution"):
            self._run_solution(module)
        elif hasattr(module, "ModelNew"):
            self._run_model(module.ModelNew)
        elif name is not None:
            self._call_twice(lambda: self._run_function(name, getattr(module, name)))
        else:
            usage = self._usage("solution", self._scope.tensors)
            others = ", ".join(f"`{name}`" for name in dict.fromkeys(names))
            message = f"the file must define {usage} or `ModelNew`, or one of {others}"
            self._refuse(message, self._whole_file)

    def _call_twice(self, call: Callable[[], None]) -> None:
        """The first call gets other inputs and outputs, and only the second is timed."""
        real = self._tensors
        self._tensors = dict(real)
        for declared in real:
            if not declared.weight:
                self._tensors[declared] = self._declare_for_first_call(declared)

        with torch.no_grad():
            self._is_first_call = True
            with self._recording.untimed():
                call()

            self._is_first_call = False
            self._tensors = real
            call()

    def _declare_for_first_call(self, declared: Tensor) -> torch.Tensor:
        with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch():
            tensor = self._memory.declare(declared)

        allocation = self._memory.place(tensor).allocation
        allocation.stand_for(None, declared.name, declared.writable)
        allocation.of_first_call = True
        return tensor

    def _run_solution(self, module: ModuleType) -> None:
        weights = [tensor for tensor in self._scope.tensors if tensor.weight]
        if weights and hasattr(module, "prepare"):
            self._call("prepare", module.prepare, weights)
            self._recording.end_prepare()

        self._call("solution", module.solution, self._scope.tensors)

    def _run_function(self, name: str, function: Any) -> None:
        if self._scope.function is None and name != "custom_kernel":
            self._call(name, function, self._scope.tensors)
            return

        inputs = [each for each in self._scope.tensors if not each.writable or each.in_place]
        text = f"({names_of(inputs)})"
        if self._scope.function is not None:
            text = self._scope.function.arguments
        args, kwargs = calling.evaluate(text, self._names())

        # It may take its outputs too, after the inputs.
        if not calling.accepts(function, args, kwargs):
            args += tuple(self._tensors[each] for each in self._outputs_apart_from([args, kwargs]))

        where = calling.definition(function)
        if not calling.accepts(function, args, kwargs):
            self._refuse(f"this problem calls `{name}({text})`", where)
        self._deliver_results(name, [args, kwargs], function(*args, **kwargs), where)

    def _run_model(self, model_class: Any) -> None:
        if torch.nn.Module not in getattr(model_class, "__mro__", ()):
            self._refuse("`ModelNew` must be a subclass of nn.Module", self._whole_file)

        declared = self._scope.module or NO_ARGUMENTS
        init_arguments = self._arguments("ModelNew", model_class.__init__, declared.init)
        with torch.no_grad(), self._recording.untimed():
            model = self._construct(model_class, init_arguments, declared)
            modes.switch_off_dropout(model)
            statistics = modes.RunningStatistics(
                model, self._memory, self._recording, self._operators
            )

        def call() -> None:
            statistics.restore()
            if self._scope.module is None:
                self._call("forward", model.forward, self._scope.tensors)
                return

            args, kwargs = self._arguments("forward", model_class.forward, declared.forward)
            where = calling.definition(model.forward)
            self._deliver_results("forward", [args, kwargs], model(*args, **kwargs), where)

        self._call_twice(call)

    def _outputs_apart_from(self, arguments: Any) -> list[Tensor]:
        given = {self._memory.find(tensor) for tensor in tensors_in(arguments)}
        outputs = outputs_among(self._scope.tensors)
        return [each for each in outputs if self._memory.find(self._tensors[each]) not in given]

    def _deliver_results(self, name: str, arguments: Any, result: Any, where: Location) -> None:
        """An output that is among the arguments is written in place, and may be returned too."""
        if self._is_first_call:
            return

        returned = self._outputs_apart_from(arguments)
        given = [each for each in outputs_among(self._scope.tensors) if each not in returned]
        in_place = {self._memory.find(self._tensors[each]) for each in given}

        if isinstance(result, dict) and all(each.name in result for each in returned):
            result = [result[each.name] for each in returned]
        own = [
            tensor
            for tensor in tensors_in(result)
            if tensor.numel() and self._memory.find(tensor) not in in_place
        ]

        # As with GPU MODE's tasks, it may also return new tensors in place of those it was given.
        if self._deliver_all(name, returned, own, where):
            return
        if returned or not self._deliver_all(name, given, own, where):
            wanted = names_of(returned) or "no new tensor, and write its arguments in place"
            self._refuse(f"`{name}` must return {wanted}", where)

    def _construct(
        self, model_class: Any, arguments: calling.Arguments, declared: Module
    ) -> torch.nn.Module:
        """A ModelNew whose parameters are the scope's weights."""
        args, kwargs = arguments
        with self._operators.constructing() as construction, default_type(declared.default_type):
            model = model_class(*args, **kwargs)

        tensors = self._tensors_by_name()
        state = {path: tensors[name] for path, name in declared.state.items()}
        binding.bind(model, state, construction, self._memory, self._report)
        return model

    def _arguments(self, name: str, method: Any, text: str) -> calling.Arguments:
        """Evaluates the problem's `text` for a method of ModelNew, which must accept the result."""
        args, kwargs = calling.evaluate(text, self._names())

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
        if self._is_first_call:
            return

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
        if self._recording.is_used(to.allocation):
            return

        if result.dtype != output.dtype and PACKED_AS.get(result.dtype) == output.dtype:
            result = result.view(output.dtype)

        subject = f"`{declared.name}`"
        if result.dtype != output.dtype or sides(result.shape) != sides(output.shape):
            message = f"{subject} is {describe(output)}, but `{name}` returned {describe(result)}"
            self._refuse(message, where)

        source = self._memory.place(result)
        is_usable = result.is_contiguous() and source.offset == 0 and not declared.view_sizes
        if source == to or (is_usable and self._recording.adopt(source.allocation, to.allocation)):
            return

        output.view(result.shape).copy_(result)
        flaw = "a new tensor of its own" if result.is_contiguous() else "contiguous"
        self._report.note(f"The returned {subject} is not {flaw}, so a copy of it is timed.")

    def _names(self) -> dict[str, Any]:
        """Those that the problem's texts may use."""
        builtins = {"torch": torch, "inf": math.inf, "nan": math.nan}
        return {**builtins, **self._scope.numbers, **self._tensors_by_name()}

    def _tensors_by_name(self) -> dict[str, torch.Tensor]:
        return {declared.name: tensor for declared, tensor in self._tensors.items()}

    def _usage(self, name: str, tensors: list[Tensor]) -> str:
        """The full signature, for messages."""
        parameters = [tensor.name for tensor in tensors] + list(self._scope.numbers)
        return f"`{name}({', '.join(parameters)})`"

    def _refuse(self, message: str, where: Location) -> NoReturn:
        self._report.refuse("INVALID_PLAN", message, where)
