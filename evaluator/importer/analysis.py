"""All that is learnt about a source before its first admission."""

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
    source: Source
    cases: list[Case]
    layout: Layout
    weights: dict[str, Weight]
    screening: Screening
    # The keys of the inputs to which the source always gives the same values.
    fixed: set[str]
    precision: str
    notes: list[str]


def precision_of(case: Trace) -> str:
    """That of the largest floating-point input. PyTorch computes on fp8 operands in bf16 or wider."""
    floats = [tensor for tensor in case.having("input", "weight") if tensor.dtype.is_floating_point]
    return (
        PRECISIONS.get(max(floats, key=lambda tensor: tensor.elements).dtype, "bf16")
        if floats
        else "fp32"
    )


def module_notes(source: Source, probe: Trace) -> list[str]:
    target = support.build(source.load(probe.sizes), source.entry)
    modules = list(target.modules()) if isinstance(target, torch.nn.Module) else []
    notes = []
    if modules and "dropout" in source.text.lower():
        notes.append("Dropout is switched off.")
    if any(isinstance(module, support.NORMS[0]) and module.training for module in modules):
        notes.append(
            "Batch norm uses the statistics of the batch, as in training, and keeps no running ones."
        )
    return notes


def analyse(path: Path, entry: str, max_bytes: int, emulated: bool) -> Analysis:
    source = read_definition(path) if path.suffix == ".json" else read_python_file(path, entry)
    chosen = choose_cases(source, max_bytes, emulated)
    probe = chosen.probe
    if not probe.having("input"):
        raise Refusal("none of its example inputs is a tensor")
    with (
        blaming("it fails on the CPU at a small size"),
        torch.device("cpu"),
        torch.no_grad(),
        torch.random.fork_rng([]),
    ):
        torch.default_generator.manual_seed(0)
        weights = learn_weights(source, probe)
        layout = Layout(
            source, chosen, {tensor.key for tensor in probe.having("weight")} - weights.keys()
        )
        rehearsal = Rehearsal(source, probe, weights)
        fixed = rehearsal.fixed_inputs()
        if len(fixed) == len(probe.having("input")):
            raise Refusal(
                "its example inputs are not random: draw them with torch.rand, randn or randint"
            )
        screening = screen(rehearsal, fixed)
        notes = [*chosen.notes, *source.notes, *module_notes(source, probe)]
    if screening.positive:
        names = ", ".join(layout.names[key] for key in screening.positive)
        notes.append(f"Kept positive, since the output is otherwise not finite: {names}.")
    if fixed:
        notes.append(
            f"The same on every turn, as in the source: {', '.join(sorted(layout.names[key] for key in fixed))}."
        )
    return Analysis(
        source,
        chosen.cases,
        layout,
        weights,
        screening,
        fixed,
        precision_of(chosen.cases[-1].trace),
        notes,
    )
