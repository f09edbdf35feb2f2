"""A pack's baseline.py, bound to the tensors of a case."""

from typing import Any

import torch

from ..launch.script import LoadedScript, Script, Tensors, results_for
from ..problem import precision

# By a problem's precision.
AUTOCAST_TYPES = {"fp16": torch.float16, "bf16": torch.bfloat16}

# Modules of torch.nn are shared among all cases, and a limit on their recompiling would fall back
# to eager.
UNLIMITED_RECOMPILES = 1 << 20


def load(script: Script) -> tuple[LoadedScript, Any]:
    """Also gives the function to time, which is under torch.compile if the problem asks for it."""
    loaded = script.load()
    function = loaded.function("baseline")
    if not script.compiles:
        return loaded, function

    torch._dynamo.config.recompile_limit = UNLIMITED_RECOMPILES
    torch._dynamo.config.accumulated_recompile_limit = UNLIMITED_RECOMPILES
    return loaded, torch.compile(function, dynamic=False)


def autocast_type(script: Script, inputs: Tensors) -> torch.dtype | None:
    """Where the problem allows less than the tensors' own precision, a practitioner uses it."""
    has_16_bit_input = any(tensor.dtype in AUTOCAST_TYPES.values() for tensor in inputs.values())
    return None if has_16_bit_input else AUTOCAST_TYPES.get(script.precision)


def as_type(tensor: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    # A problem stores a bool as a byte, and that takes no kernel.
    if tensor.dtype == torch.bool and dtype == torch.uint8:
        return tensor.view(dtype)
    return tensor.to(dtype)


class Baseline:
    """The function `baseline`, with its arguments.

    The tensors must stay mapped for as long as it is used. Making one changes PyTorch's settings
    and the active pack for the whole process, so only the newest may be used.
    """

    def __init__(self, script: Script, tensors: Tensors) -> None:
        precision.allow(script.precision)
        loaded, self._function = script.keep(lambda: load(script))
        # The file may have changed PyTorch's settings.
        precision.allow(script.precision)
        loaded.activate()

        inputs: Tensors = {}
        self._outputs: Tensors = {}
        for declared in script.tensors:
            if declared.writable:
                self._outputs[declared.name] = tensors[declared.name]
            if not declared.writable or declared.in_place:
                inputs[declared.name] = tensors[declared.name]

        self._device = script.device
        self._arguments = loaded.arguments("baseline", inputs)
        self._autocast_type = autocast_type(script, inputs)
        self._results: list[torch.Tensor] = []

    def compute(self) -> None:
        """All that is timed.

        Like a submission, it must arrive at the outputs' types and at row-major order.
        """
        # The last results are freed first, so that their memory can be used again.
        self._results = []

        with self._device, self._autocast():
            returned = self._function(**self._arguments)
            results = results_for("baseline", returned, self._outputs)

        pairs = zip(results, self._outputs.values(), strict=True)
        self._results = [as_type(result, output.dtype).contiguous() for result, output in pairs]

    def deliver(self) -> None:
        """Copies the last results to the outputs, which is not timed."""
        for result, output in zip(self._results, self._outputs.values(), strict=True):
            if result.data_ptr() != output.data_ptr():
                output.copy_(result)

    def _autocast(self) -> torch.autocast:
        return torch.autocast(
            self._device.type,
            dtype=self._autocast_type,
            enabled=self._autocast_type is not None,
            cache_enabled=False,
        )
