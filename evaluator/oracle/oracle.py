"""A pack's generator, reference and checker, on the judge's side."""

import hashlib
import math
import re
from dataclasses import dataclass
from typing import Any

import torch

from ..launch.script import LoadedScript, PackError, Script, Tensors, as_list, results_for
from ..problem import precision

# The sizes of so few elements say little about the errors to expect: all may be near zero by
# chance.
FEW_ELEMENTS = 64

# A scale is stored in fp32.
LARGEST_SCALE = 1e38

# Each sample of an output's sensitivity is a run of the reference, so large inputs get fewer.
SAMPLES = 16
SAMPLES_OF_LARGE_INPUTS = 4
LARGE_INPUT_ELEMENTS = 1 << 20

# The relative change in the inputs by which sensitivity is measured, for each arithmetic.
PERTURBATION = {torch.float64: 2.0**-24, torch.float32: 2.0**-12}

# This much of the start of each input seeds a generator.
SEED_BYTES_OF_EACH_INPUT = 64


@dataclass
class Arithmetic:
    """The search for the widest arithmetic in which a file runs. It outlasts an evaluation."""

    # The one in use, and then those still to try. None runs the file as it is written.
    candidates: list[torch.dtype | None]
    loaded: LoadedScript | None = None
    # The file has run in it, so a failure is no longer put down to types.
    proven: bool = False

    @property
    def dtype(self) -> torch.dtype | None:
        return self.candidates[0]

    def can_narrow(self) -> bool:
        return not self.proven and len(self.candidates) > 1

    def narrow(self) -> None:
        self.candidates = self.candidates[1:]
        self.loaded = None


class Oracle:
    """A pack's generator.py, reference.py or checker.py, bound to the tensors of a case.

    The tensors must stay mapped for as long as it is run. What the pack's code raises is passed on.
    """

    def __init__(self, script: Script, tensors: Tensors) -> None:
        self._script = script

        self._read: Tensors = {}
        self._written: Tensors = {}
        for declared in script.tensors:
            group = self._written if declared.writable else self._read
            group[declared.name] = tensors[declared.name]

        is_generator = script.file == "generator.py"
        candidates = [None] if is_generator else [torch.float64, torch.float32, None]
        self._arithmetic = script.keep(lambda: Arithmetic(candidates))
        precision.allow("fp32")

    def run(self) -> None:
        """Fills the writable tensors, in the widest arithmetic that the file can run in."""
        while True:
            try:
                self._run_once()
            except Exception as error:
                if not (self._arithmetic.can_narrow() and is_about_types(error)):
                    raise
                self._arithmetic.narrow()
            else:
                self._arithmetic.proven = True
                return

    def _run_once(self) -> None:
        if self._arithmetic.loaded is None:
            with precision.arithmetic(self._arithmetic.dtype):
                self._arithmetic.loaded = self._script.load()
            # The file may have changed PyTorch's settings.
            precision.allow("fp32")

        run_of_file = {
            "generator.py": self._run_generator,
            "reference.py": self._run_reference,
            "checker.py": self._run_checker,
        }
        run_of_file[self._script.file]()

    @property
    def _loaded(self) -> LoadedScript:
        assert self._arithmetic.loaded is not None
        return self._arithmetic.loaded

    def _call(self, name: str, tensors: Tensors) -> Any:
        with precision.arithmetic(self._arithmetic.dtype):
            return self._loaded.call(name, tensors)

    def _copy_inputs(self) -> Tensors:
        return precision.widened(self._read, self._arithmetic.dtype)

    def _run_generator(self) -> None:
        """The judge has drawn the inputs, and `generate` changes or replaces some of them."""
        torch.manual_seed(seed_from(self._written))
        returned = self._call("generate", self._written)
        if returned is None:
            return

        if not isinstance(returned, dict) or not returned.keys() <= self._written.keys():
            names = ", ".join(self._written)
            raise PackError(f"`generate` must return nothing, or a dict of some of {names}")
        targets = {name: self._written[name] for name in returned}
        results = results_for("generate", list(returned.values()), targets)

        # A result may be a view of an input.
        results = [result.clone() for result in results]
        for target, result in zip(targets.values(), results, strict=True):
            target.copy_(result)

    def _run_checker(self) -> None:
        returned = self._call("check", self._copy_inputs())
        if isinstance(returned, torch.Tensor):
            returned = returned.reshape(-1)

        (errors,) = results_for("check", returned, self._written)
        self._written["errors"].copy_(errors)

    def _run_reference(self) -> None:
        # The writable tensors come in pairs: NAME_expected, and then NAME_scale.
        names = list(self._written)
        expected_names = names[0::2]
        expected = {name.removesuffix("_expected"): self._written[name] for name in expected_names}
        scales = [self._written[name] for name in names[1::2]]

        answers = self._answers(self._copy_inputs(), expected)
        for target, answer in zip(expected.values(), answers, strict=True):
            target.copy_(answer)
        # They may take much of the card's memory, which the scales need.
        del answers

        if self._loaded.has("scale"):
            self._write_packs_scales(expected_names, scales)
        else:
            self._write_default_scales(expected, scales)

    def _answers(self, inputs: Tensors, expected: Tensors) -> list[torch.Tensor]:
        returned = self._call("reference", inputs)
        return results_for("reference", returned, expected)

    def _write_packs_scales(self, expected_names: list[str], scales: list[torch.Tensor]) -> None:
        # Only what `scale` takes is copied.
        offered = self._read | {name: self._written[name] for name in expected_names}
        wanted = self._loaded.arguments("scale", offered)
        taken = {name: offered[name] for name in wanted if name in offered}
        given = precision.widened(taken, self._arithmetic.dtype)

        results = as_list(self._call("scale", given))
        if len(results) != len(scales):
            raise PackError(f"`scale` must return {len(scales)} tensors, one for each output")

        for scale, result in zip(scales, results, strict=True):
            scale.copy_(result)

    def _write_default_scales(self, expected: Tensors, scales: list[torch.Tensor]) -> None:
        """An element's scale combines its own size with the typical size of its output."""
        sensitivities = self._sensitivities(expected)

        for scale, values, sensitivity in zip(
            scales, expected.values(), sensitivities, strict=True
        ):
            typical = math.hypot(root_mean_square(values), sensitivity)
            floor = scale.new_full((), min(typical, LARGEST_SCALE))

            scale.copy_(values)
            scale.nan_to_num_(0, 0, 0)
            torch.hypot(scale, floor, out=scale)

    def _sensitivities(self, expected: Tensors) -> list[float]:
        """How far each small output moves for each unit of random relative change in the inputs.

        For a sum that is the root of its squared terms, which is what rounding errors scale with.
        """
        dtype = self._arithmetic.dtype
        has_small_output = any(values.numel() < FEW_ELEMENTS for values in expected.values())
        if dtype is None or not has_small_output:
            return [0.0] * len(expected)

        step = PERTURBATION[dtype]
        input_elements = sum(tensor.numel() for tensor in self._read.values())
        samples = SAMPLES if input_elements < LARGE_INPUT_ELEMENTS else SAMPLES_OF_LARGE_INPUTS
        random = torch.Generator(self._script.device).manual_seed(0)

        mean_squares = [0.0] * len(expected)
        for _ in range(samples):
            movements = self._movements(expected, step, random)
            for i, movement in enumerate(movements):
                mean_squares[i] += (movement / step) ** 2 / samples
        return [math.sqrt(mean_square) for mean_square in mean_squares]

    def _movements(self, expected: Tensors, step: float, random: torch.Generator) -> list[float]:
        """How far each small output moves under one perturbation. 0 for the others."""
        inputs = self._copy_inputs()
        for tensor in filter(torch.is_floating_point, inputs.values()):
            noise = torch.randn(tensor.shape, generator=random, device=tensor.device)
            tensor.addcmul_(tensor.nan_to_num(0, 0, 0), noise, value=step)

        answers = self._answers(inputs, expected)
        return [
            root_mean_square(moved - values) if values.numel() < FEW_ELEMENTS else 0.0
            for values, moved in zip(expected.values(), answers, strict=True)
        ]


def seed_from(inputs: Tensors) -> int:
    """A seed that follows from the judge's draw, so that equal draws generate equal inputs."""
    as_bytes = [tensor.view(-1).view(torch.uint8) for tensor in inputs.values()]
    starts = torch.cat([tensor[:SEED_BYTES_OF_EACH_INPUT] for tensor in as_bytes])

    digest = hashlib.sha256(bytes(starts.tolist())).digest()
    return int.from_bytes(digest[:8], "little")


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
