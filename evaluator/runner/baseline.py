"""A pack's baseline.py, bound to the tensors of a case."""

from typing import Any

import torch

from ..launch.script import Loaded, Script, results_for
from ..problem import precision

AUTOCAST = {"fp16": torch.float16, "bf16": torch.bfloat16}


def load(script: Script) -> tuple[Loaded, Any]:
    loaded = script.load()
    function = loaded.function("baseline")
    if not script.compiles:
        return loaded, function
    # Modules of torch.nn are shared among all cases, and a limit on their recompiling would fall back to eager.
    torch._dynamo.config.recompile_limit = torch._dynamo.config.accumulated_recompile_limit = (
        1 << 20
    )
    return loaded, torch.compile(function, dynamic=False)


class Baseline:
    def __init__(self, script: Script, tensors: dict[str, torch.Tensor]) -> None:
        precision.allow(script.precision)
        self._device = script.device
        self._outputs = {one.name: tensors[one.name] for one in script.tensors if one.writable}
        inputs = {
            one.name: tensors[one.name]
            for one in script.tensors
            if not one.writable or one.in_place
        }
        loaded, self._function = script.keep(lambda: load(script))
        precision.allow(script.precision)
        loaded.enter()
        self._arguments = loaded.arguments("baseline", inputs)
        # Where the problem allows less than the tensors' own precision, a practitioner would use it.
        all_wide = not any(tensor.dtype in AUTOCAST.values() for tensor in inputs.values())
        self._autocast = AUTOCAST.get(script.precision) if all_wide else None
        self._results: list[torch.Tensor] = []

    def compute(self) -> None:
        """All that is timed. Like a submission, it must arrive at the outputs' types and at row-major order."""
        self._results = []
        kind = self._device.type
        with (
            self._device,
            torch.autocast(kind, self._autocast, self._autocast is not None, cache_enabled=False),
        ):
            results = results_for("baseline", self._function(**self._arguments), self._outputs)
        pairs = zip(results, self._outputs.values(), strict=True)
        self._results = [as_type(result, output.dtype).contiguous() for result, output in pairs]

    def deliver(self) -> None:
        for result, output in zip(self._results, self._outputs.values(), strict=True):
            if result.data_ptr() != output.data_ptr():
                output.copy_(result)


def as_type(tensor: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    return (
        tensor.view(dtype)
        if (tensor.dtype, dtype) == (torch.bool, torch.uint8)
        else tensor.to(dtype)
    )
