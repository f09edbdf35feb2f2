"""A pack's generator, reference and checker, on the judge's side."""

import hashlib
import math
import re
from dataclasses import dataclass
from typing import Any

import torch

from ..launch.script import Loaded, PackError, Script, results_for
from ..problem import precision

Tensors = dict[str, torch.Tensor]

# The sizes of so few elements say little about the errors to expect: all may be near zero by chance.
FEW_ELEMENTS = 64


@dataclass
class Choice:
    """The widest arithmetic in which the file has run."""

    dtypes: list[torch.dtype | None]
    loaded: Loaded | None = None
    proven: bool = False


class Oracle:
    def __init__(self, script: Script, tensors: Tensors) -> None:
        self._script = script
        self._read = {one.name: tensors[one.name] for one in script.tensors if not one.writable}
        self._written = {one.name: tensors[one.name] for one in script.tensors if one.writable}
        is_generator = script.file == "generator.py"
        self._choice = script.keep(
            lambda: Choice([None] if is_generator else [torch.float64, torch.float32, None])
        )
        precision.allow("fp32")

    def run(self) -> None:
        work = {
            "generator.py": self._generate,
            "reference.py": self._refer,
            "checker.py": self._check,
        }
        choice = self._choice
        while True:
            try:
                if choice.loaded is None:
                    with precision.arithmetic(choice.dtypes[0]):
                        choice.loaded = self._script.load()
                    precision.allow("fp32")
                work[self._script.file]()
                choice.proven = True
                return
            except Exception as error:
                if choice.proven or len(choice.dtypes) == 1 or not is_about_types(error):
                    raise
                choice.dtypes, choice.loaded = choice.dtypes[1:], None

    def _call(self, name: str, tensors: Tensors) -> Any:
        assert self._choice.loaded is not None
        with precision.arithmetic(self._choice.dtypes[0]):
            return self._choice.loaded.call(name, tensors)

    def _inputs(self) -> Tensors:
        return precision.widened(self._read, self._choice.dtypes[0])

    def _generate(self) -> None:
        heads = torch.cat(
            [tensor.view(-1).view(torch.uint8)[:64] for tensor in self._written.values()]
        )
        torch.manual_seed(
            int.from_bytes(hashlib.sha256(bytes(heads.tolist())).digest()[:8], "little")
        )
        returned = self._call("generate", self._written)
        if returned is None:
            return
        if not isinstance(returned, dict) or not returned.keys() <= self._written.keys():
            raise PackError(
                f"`generate` must return nothing, or a dict of some of {', '.join(self._written)}"
            )
        targets = {name: self._written[name] for name in returned}
        # A result may be a view of an input.
        results = [
            result.clone() for result in results_for("generate", list(returned.values()), targets)
        ]
        for target, result in zip(targets.values(), results, strict=True):
            target.copy_(result)

    def _check(self) -> None:
        (errors,) = results_for(
            "check", self._flat(self._call("check", self._inputs())), self._written
        )
        self._written["errors"].copy_(errors)

    @staticmethod
    def _flat(value: Any) -> Any:
        return value.reshape(-1) if isinstance(value, torch.Tensor) else value

    def _refer(self) -> None:
        names = list(self._written)
        expected = {name.removesuffix("_expected"): self._written[name] for name in names[0::2]}
        scales = [self._written[name] for name in names[1::2]]
        for target, result in zip(
            expected.values(), self._answers(self._inputs(), expected), strict=True
        ):
            target.copy_(result)
        assert self._choice.loaded is not None
        if self._choice.loaded.has("scale"):
            self._own_scales(names[0::2], scales)
            return
        for scale, values, spread in zip(
            scales, expected.values(), self._sensitivities(expected), strict=True
        ):
            typical = math.hypot(root_mean_square(values), spread)
            torch.hypot(
                scale.copy_(values).nan_to_num_(0, 0, 0),
                scale.new_full((), min(typical, 1e38)),
                out=scale,
            )

    def _answers(self, inputs: Tensors, expected: Tensors) -> list[torch.Tensor]:
        return results_for("reference", self._call("reference", inputs), expected)

    def _own_scales(self, expected: list[str], scales: list[torch.Tensor]) -> None:
        assert self._choice.loaded is not None
        offered = self._read | {name: self._written[name] for name in expected}
        wanted = self._choice.loaded.arguments("scale", offered)
        given = precision.widened(
            {name: offered[name] for name in wanted if name in offered}, self._choice.dtypes[0]
        )
        returned = self._call("scale", given)
        results = list(returned) if isinstance(returned, tuple | list) else [returned]
        if len(results) != len(scales):
            raise PackError(f"`scale` must return {len(scales)} tensors, one for each output")
        for scale, result in zip(scales, results, strict=True):
            scale.copy_(result)

    def _sensitivities(self, expected: Tensors) -> list[float]:
        """How far each small output moves for each unit of random relative change in the inputs.

        For a sum that is the root of its squared terms, which is what rounding errors scale with.
        """
        dtype = self._choice.dtypes[0]
        squares = [0.0] * len(expected)
        if dtype is None or all(values.numel() >= FEW_ELEMENTS for values in expected.values()):
            return squares
        step = 2.0**-24 if dtype == torch.float64 else 2.0**-12
        samples = 16 if sum(tensor.numel() for tensor in self._read.values()) < 1 << 20 else 4
        random = torch.Generator(self._script.device).manual_seed(0)
        for _ in range(samples):
            inputs = self._inputs()
            for tensor in filter(torch.is_floating_point, inputs.values()):
                noise = torch.randn(tensor.shape, generator=random, device=tensor.device)
                tensor.addcmul_(tensor.nan_to_num(0, 0, 0), noise, value=step)
            for i, (values, moved) in enumerate(
                zip(expected.values(), self._answers(inputs, expected), strict=True)
            ):
                if values.numel() < FEW_ELEMENTS:
                    squares[i] += (root_mean_square(moved - values) / step) ** 2 / samples
        return [math.sqrt(square) for square in squares]


def is_about_types(error: Exception) -> bool:
    """Any other failure may be a passing one, and must not cost the reference its precision."""
    if isinstance(error, AssertionError | NotImplementedError):
        return True
    if isinstance(error, PackError) or str(error).startswith("CUDA"):
        return False
    return re.search(r"type|double|float(16|32|64)", str(error), re.IGNORECASE) is not None


def root_mean_square(values: torch.Tensor) -> float:
    """With 0 for each element that is not finite."""
    norm = float(torch.linalg.vector_norm(values))
    if not math.isfinite(norm):
        norm = float(torch.linalg.vector_norm(values.nan_to_num(0, 0, 0)))
    return norm / math.sqrt(values.numel())
