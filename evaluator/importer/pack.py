"""Writes the files of a pack."""

from pathlib import Path

import torch

from .analysis import Analysis
from .layout import Layout
from .problem_toml import problem_toml
from .repairs import Tuning
from .statement import statement
from .tracing import Tensor

CALLER = """\
import model
import support
import torch


def setup({numbers}):
    global target
    target = support.build(model.load({sizes}), {entry!r}, {paths})


def {function}({parameters}):
    return support.call(target, [{arguments}], {{{state}}})
"""
REPLAY_SETUP = """\
import model
import support


def setup({numbers}):
    global names
    names = model.load({sizes})


"""


def sizes_code(layout: Layout) -> dict[str, str]:
    sizes = ", ".join(f"{name!r}: {code}" for name, code in layout.sizes.items())
    return {"numbers": ", ".join([*layout.dimensions, *layout.scalars]), "sizes": f"{{{sizes}}}"}


def as_the_source_takes(layout: Layout, tensor: Tensor) -> str:
    code = layout.names[tensor.key] + (".view(torch.bool)" if tensor.dtype == torch.bool else "")
    return code + ".view(())" * (not tensor.shape) + ".clone()" * tensor.written


def caller(analysis: Analysis, function: str) -> str:
    layout = analysis.layout
    weights = [tensor for tensor in layout.tensors if tensor.role == "weight"]
    inputs = [layout.names[tensor.key] for tensor in layout.tensors if tensor.role != "output"]
    arguments = analysis.cases[0].trace.arguments
    return CALLER.format(
        **sizes_code(layout),
        entry=analysis.source.entry,
        paths=[tensor.label for tensor in weights],
        function=function,
        parameters=", ".join(
            [*inputs, *layout.dimensions, *layout.scalars] if layout.values else inputs
        ),
        arguments=", ".join(
            layout.values.get(name) or as_the_source_takes(layout, t)
            for name, t in arguments.items()
        ),
        state=", ".join(
            f"{tensor.label!r}: {as_the_source_takes(layout, tensor)}" for tensor in weights
        ),
    )


def generator(analysis: Analysis) -> str | None:
    layout = analysis.layout
    inputs = [tensor for tensor in layout.tensors if tensor.role == "input"]
    scaled = [layout.names[key] for key, weight in analysis.weights.items() if weight.by_fan_in]
    lines = [f"{name}.mul_({name}[0].numel() ** -0.5)" for name in scaled]
    made = [tensor for tensor in inputs if not tensor.origin.plain]
    answering = [tensor for tensor in inputs if made and tensor.origin.call is not None]
    if made:
        places = list(analysis.cases[0].trace.arguments)
        answers = ", ".join(
            f"{tensor.origin.call}: {layout.names[tensor.key]}" for tensor in answering
        )
        results = ", ".join(
            f"{layout.names[tensor.key]!r}: made[{places.index(tensor.label)}]" for tensor in made
        )
        lines += [f"made = support.replay(names, {{{answers}}})", f"return {{{results}}}"]
    if not lines:
        return None
    parameters = ", ".join([layout.names[tensor.key] for tensor in answering] + scaled)
    setup = REPLAY_SETUP.format(**sizes_code(layout)) if made else ""
    return setup + "\n    ".join([f"def generate({parameters}):", *lines]) + "\n"


def write_pack(
    analysis: Analysis, tuning: Tuning, notes: list[str], compiled: bool
) -> dict[str, str]:
    files = {
        "problem.toml": problem_toml(analysis, tuning, compiled),
        "statement.md": statement(analysis, notes, compiled),
        "model.py": analysis.source.program,
        "support.py": Path(__file__).with_name("support.py").read_text(encoding="utf-8"),
        "reference.py": caller(analysis, "reference"),
        "baseline.py": caller(analysis, "baseline"),
    }
    return files | ({"generator.py": code} if (code := generator(analysis)) else {})
