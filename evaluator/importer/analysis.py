"""All that is learnt about a source before its first admission."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import torch

from . import support
from .cases import Case, choose_cases
from .definition import read_definition
from .layout import Layout
from .python_file import read_python_file
from .refusal import Refusal, blaming
from .rehearsal import Rehearsal
from .screening import Screening, screen
from .source import Source
from .tracing import Trace
from .weights import Weight, learn_weights

PRECISIONS = {torch.float64: "fp64", torch.float32: "fp32", torch.float16: "fp16"}


@dataclass
class Analysis:
    """It is kept from one attempt at admission to the next, so nothing may change it."""

    source: Source
    cases: list[Case]
    layout: Layout
    # By their keys. The module's other tensors stay constants of it.
    weights: dict[str, Weight]
    screening: Screening
    # The keys of the inputs to which the source always gives the same values.
    fixed: set[str]
    precision: str
    # For the user: how the problem differs from its source.
    notes: list[str]


def precision_of(case: Trace) -> str:
    """That of the largest floating-point input."""
    floats = [tensor for tensor in case.having("input", "weight") if tensor.dtype.is_floating_point]
    if not floats:
        return "fp32"

    # PyTorch computes on fp8 operands in bf16 or wider.
    largest = max(floats, key=lambda tensor: tensor.elements)
    return PRECISIONS.get(largest.dtype, "bf16")


def module_notes(source: Source, probe: Trace) -> list[str]:
    """What support.build changes in a module."""
    target = support.build(source.load(probe.sizes), source.entry)
    if not isinstance(target, torch.nn.Module):
        return []

    notes = []
    if "dropout" in source.text.lower():
        notes.append("Dropout is switched off.")

    batch_norm, _ = support.NORMS
    if any(isinstance(module, batch_norm) and module.training for module in target.modules()):
        notes.append(
            "Batch norm uses the statistics of the batch, as in training, and keeps no running "
            "ones."
        )
    return notes


def input_notes(layout: Layout, screening: Screening, fixed: set[str]) -> list[str]:
    notes = []
    if screening.positive:
        names = [layout.names[key] for key in screening.positive]
        notes.append(
            f"Kept positive, since the output is otherwise not finite: {', '.join(names)}."
        )

    if fixed:
        names = sorted(layout.names[key] for key in fixed)
        notes.append(f"The same on every turn, as in the source: {', '.join(names)}.")
    return notes


@contextmanager
def seeded_on_cpu() -> Iterator[None]:
    """The draws within decide what a pack holds, so one source must always get the same."""
    with torch.device("cpu"), torch.no_grad(), torch.random.fork_rng([]):
        torch.default_generator.manual_seed(0)
        yield


def analyse(path: Path, entry: str, max_bytes: int, emulated: bool) -> Analysis:
    """`entry` may be empty, and `max_bytes` 0. Raises Refusal."""
    source = read_definition(path) if path.suffix == ".json" else read_python_file(path, entry)

    chosen = choose_cases(source, max_bytes, emulated)
    probe = chosen.probe
    if not probe.having("input"):
        raise Refusal("none of its example inputs is a tensor")

    with blaming("it fails on the CPU at a small size"), seeded_on_cpu():
        weights = learn_weights(source, probe)
        constants = {tensor.key for tensor in probe.having("weight")} - weights.keys()
        layout = Layout(source, chosen, constants)

        rehearsal = Rehearsal(source, probe, weights)
        fixed = rehearsal.fixed_inputs()
        if len(fixed) == len(probe.having("input")):
            raise Refusal(
                "its example inputs are not random: draw them with torch.rand, randn or randint"
            )

        screening = screen(rehearsal, fixed)
        notes = [*chosen.notes, *source.notes, *module_notes(source, probe)]

    return Analysis(
        source=source,
        cases=chosen.cases,
        layout=layout,
        weights=weights,
        screening=screening,
        fixed=fixed,
        precision=precision_of(chosen.cases[-1].trace),
        notes=notes + input_notes(layout, screening, fixed),
    )
