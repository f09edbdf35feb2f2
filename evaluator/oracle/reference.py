"""Runs a pack's reference.py, and writes what the judge compares with, one piece at a time."""

import math
from dataclasses import dataclass

import torch

from ..launch.channel import Json
from ..launch.script import PackError, Script, Tensors, as_list, results_for
from .arithmetic import Arithmetic
from .batch import Batch

# The sizes of so few elements say little about the errors to expect: all may be near zero by
# chance.
FEW_ELEMENTS = 64

# Outputs of up to this many elements are scaled as a whole, even if they are computed in parts.
KEPT_ELEMENTS = 1 << 24

# A scale is stored in fp32.
LARGEST_SCALE = 1e38

# Each sample of an output's sensitivity is a run of the reference, so large inputs get fewer.
SAMPLES = 16
SAMPLES_OF_LARGE_INPUTS = 4
LARGE_INPUT_ELEMENTS = 1 << 20

# The relative change in the inputs by which sensitivity is measured, for each arithmetic.
PERTURBATION = {torch.float64: 2.0**-24, torch.float32: 2.0**-12}
# The noise for so many elements is drawn at once.
NOISE_ELEMENTS = 1 << 26


@dataclass
class Answer:
    """What the reference says of one output, or of a part of it. The tensors are flat."""

    values: torch.Tensor
    # True where any value passes.
    unchecked: torch.Tensor | None = None
    # The pack's own scale of each element. Without one, that combines the element's own size with
    # `typical`.
    scale: torch.Tensor | None = None
    typical: float = 0


class Reference:
    """The reference of one case. Its pieces must be asked for in order."""

    def __init__(self, script: Script, arithmetic: Arithmetic, tensors: Tensors) -> None:
        self._script = script
        self._arithmetic = arithmetic
        self._tensors = tensors
        self._read = {each.name: tensors[each.name] for each in script.tensors if not each.writable}
        self._batch = Batch(script)

        is_large = sum(math.prod(output.shape) for output in script.outputs) > KEPT_ELEMENTS
        self._answers_by_part = is_large and len(self._batch.parts) > 1
        # From a turn's first piece to its last.
        self._answers: list[Answer] = []

    def write_piece(self, run: Json) -> None:
        """`run` is a Run of child.proto."""
        index = int(run.get("piece_index", 0))
        if self._answers_by_part or index == 0:
            self._answers = []
            parts = [self._batch.parts[index]] if self._answers_by_part else self._batch.parts
            self._answers = self._solve(parts)

        for i, piece in enumerate(run["pieces"]):
            first = int(piece.get("first", 0))
            self._write(self._script.outputs[i].name, self._answers[i], first, piece)

        # They may take much of the card's memory.
        if index == self._script.pieces - 1:
            self._answers = []

    def _write(self, name: str, answer: Answer, first: int, piece: Json) -> None:
        count = int(piece.get("elements", 0))
        start = 0 if self._answers_by_part else first
        window = slice(start, start + count)

        expected = self._tensors[f"{name}_expected"].view(-1)[:count]
        scale = self._tensors[f"{name}_scale"].view(-1)[:count]
        expected.copy_(answer.values[window])

        if answer.scale is not None:
            scale.copy_(answer.scale[window])
        else:
            floor = scale.new_full((), min(answer.typical, LARGEST_SCALE))
            scale.copy_(expected)
            scale.nan_to_num_(0, 0, 0)
            torch.hypot(scale, floor, out=scale)

        # Only now, so that what a submission writes there cannot widen any scale.
        if answer.unchecked is not None:
            actual = self._tensors[f"{name}_actual"].view(-1)[first : first + count]
            torch.where(answer.unchecked[window], actual.double(), expected, out=expected)

    def _solve(self, parts: list[slice]) -> list[Answer]:
        answers = self._compute(parts)
        if self._arithmetic.loaded.has("scale"):
            self._add_packs_scales(parts, answers)
            return answers

        sensitivities = self._sensitivities(parts, answers)
        for answer, sensitivity in zip(answers, sensitivities, strict=True):
            answer.typical = math.hypot(root_mean_square(answer.values), sensitivity)
        return answers

    def _compute(self, parts: list[slice], noise: torch.Generator | None = None) -> list[Answer]:
        """With `noise`, for inputs that are slightly perturbed."""
        of_parts = [self._compute_part(part, noise) for part in parts]
        return [joined(list(answers)) for answers in zip(*of_parts, strict=True)]

    def _compute_part(self, part: slice, noise: torch.Generator | None) -> list[Answer]:
        inputs = self._arithmetic.copies(self._batch.of(self._read, part))
        if noise is not None:
            perturb(inputs, PERTURBATION[self._arithmetic.dtype], noise)

        shapes = self._batch.output_shapes(part)
        returned = self._arithmetic.call("reference", inputs)
        by_name = returned if isinstance(returned, dict) else {}
        if by_name:
            returned = [by_name.get(name) for name in shapes]

        answers = []
        for name, result in zip(shapes, results_for("reference", returned, shapes), strict=True):
            answer = Answer(result.reshape(-1))
            if (mask := by_name.get(f"{name}_unchecked")) is not None:
                if not self._script.has_choices:
                    raise PackError(f"{name}_unchecked needs choices = true under [rule]")
                answer.unchecked = mask.reshape(answer.values.shape)
            answers.append(answer)
        return answers

    def _add_packs_scales(self, parts: list[slice], answers: list[Answer]) -> None:
        part = parts[0] if len(parts) == 1 else slice(None)
        shapes = self._batch.output_shapes(part)

        offered = self._batch.of(self._read, part)
        for (name, output), answer in zip(shapes.items(), answers, strict=True):
            offered[f"{name}_expected"] = answer.values.double().view(output.shape)

        # Only what `scale` takes is copied.
        wanted = self._arithmetic.loaded.arguments("scale", offered)
        given = self._arithmetic.copies({name: offered[name] for name in wanted if name in offered})

        results = as_list(self._arithmetic.call("scale", given))
        if len(results) != len(answers):
            raise PackError(f"`scale` must return {len(answers)} tensors, one for each output")

        for answer, result, output in zip(answers, results, shapes.values(), strict=True):
            answer.scale = torch.as_tensor(result).expand(output.shape).reshape(-1)

    def _sensitivities(self, parts: list[slice], answers: list[Answer]) -> list[float]:
        """How far each small output moves for each unit of random relative change in the inputs.

        For a sum that is the root of its squared terms, which is what rounding errors scale with.
        """
        dtype = self._arithmetic.dtype
        outputs = enumerate(self._script.outputs)
        small = [i for i, output in outputs if math.prod(output.shape) < FEW_ELEMENTS]
        if dtype is None or not small:
            return [0.0] * len(answers)

        input_elements = sum(tensor.numel() for tensor in self._read.values())
        samples = SAMPLES if input_elements < LARGE_INPUT_ELEMENTS else SAMPLES_OF_LARGE_INPUTS
        noise = torch.Generator(self._script.device).manual_seed(0)

        mean_squares = [0.0] * len(answers)
        for _ in range(samples):
            moved = self._compute(parts, noise)
            for i in small:
                movement = root_mean_square(moved[i].values.double() - answers[i].values.double())
                mean_squares[i] += (movement / PERTURBATION[dtype]) ** 2 / samples
        return [math.sqrt(mean_square) for mean_square in mean_squares]


def joined(parts: list[Answer]) -> Answer:
    if len(parts) == 1:
        return parts[0]

    masks = [part.unchecked for part in parts if part.unchecked is not None]
    values = torch.cat([part.values for part in parts])
    return Answer(values, torch.cat(masks) if masks else None)


def perturb(inputs: Tensors, step: float, noise: torch.Generator) -> None:
    for tensor in filter(torch.is_floating_point, inputs.values()):
        for chunk in tensor.view(-1).split(NOISE_ELEMENTS):
            drawn = torch.randn(chunk.shape, generator=noise, device=chunk.device)
            chunk.addcmul_(chunk.nan_to_num(0, 0, 0), drawn, value=step)


def root_mean_square(values: torch.Tensor) -> float:
    """With 0 for each element that is not finite."""
    values = values.double()
    norm = float(torch.linalg.vector_norm(values))
    if not math.isfinite(norm):
        norm = float(torch.linalg.vector_norm(values.nan_to_num(0, 0, 0)))
    return norm / math.sqrt(values.numel())
