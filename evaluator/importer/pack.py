"""Writes the files of a pack. Its digest covers them, so their text must not change lightly."""

from pathlib import Path

import torch

from .analysis import Analysis
from .layout import Layout
from .problem_toml import problem_toml
from .repairs import Tuning
from .statement import statement
from .tracing import Tensor

# reference.py and baseline.py, which differ only in the name of their function.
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

# The start of a generator.py that runs the source's own `get_inputs`.
REPLAY_SETUP = """\
import model
import support


def setup({numbers}):
    global names
    names = model.load({sizes})


"""


def dict_code(entries: dict[str, str]) -> str:
    """The inside of a dict's braces, from its keys and the code for its values."""
    return ", ".join(f"{key!r}: {code}" for key, code in entries.items())


def number_names(layout: Layout) -> list[str]:
    return [*layout.dimensions, *layout.scalars]


def setup_fields(layout: Layout) -> dict[str, str]:
    """What both templates need for their `setup`."""
    return {"numbers": ", ".join(number_names(layout)), "sizes": f"{{{dict_code(layout.sizes)}}}"}


def as_the_source_takes(layout: Layout, tensor: Tensor) -> str:
    """The code for one of the judge's tensors, which are read-only, and have no bool or rank 0."""
    code = layout.names[tensor.key]
    if tensor.dtype == torch.bool:
        code += ".view(torch.bool)"
    if not tensor.shape:
        code += ".view(())"
    if tensor.written:
        code += ".clone()"
    return code


def caller(analysis: Analysis, function: str) -> str:
    layout = analysis.layout
    weights = layout.having("weight")
    state = {tensor.label: as_the_source_takes(layout, tensor) for tensor in weights}

    parameters = [layout.names[tensor.key] for tensor in layout.having("input", "weight")]
    if layout.plain_arguments:
        parameters += number_names(layout)

    arguments = []
    for name, value in analysis.cases[0].trace.arguments.items():
        arguments.append(layout.plain_arguments.get(name) or as_the_source_takes(layout, value))

    return CALLER.format(
        **setup_fields(layout),
        entry=analysis.source.entry,
        paths=[tensor.label for tensor in weights],
        function=function,
        parameters=", ".join(parameters),
        arguments=", ".join(arguments),
        state=dict_code(state),
    )


def replay_lines(analysis: Analysis, answering: list[Tensor], made: list[Tensor]) -> list[str]:
    """Runs `get_inputs` with the judge's draws as its random numbers, and returns `made`."""
    names = analysis.layout.names
    answers = ", ".join(f"{tensor.origin.call}: {names[tensor.key]}" for tensor in answering)

    labels = list(analysis.cases[0].trace.arguments)
    results = {names[tensor.key]: f"made[{labels.index(tensor.label)}]" for tensor in made}
    return [f"made = support.replay(names, {{{answers}}})", f"return {{{dict_code(results)}}}"]


def generator(analysis: Analysis) -> str | None:
    """None if the judge can draw every input and weight unaided."""
    layout = analysis.layout
    inputs = layout.having("input")
    made = [tensor for tensor in inputs if not tensor.origin.plain]
    scaled = [layout.names[key] for key, weight in analysis.weights.items() if weight.by_fan_in]
    if not made and not scaled:
        return None

    setup = ""
    parameters = scaled
    body = [f"{name}.mul_({name}[0].numel() ** -0.5)" for name in scaled]
    if made:
        answering = [tensor for tensor in inputs if tensor.origin.call is not None]
        setup = REPLAY_SETUP.format(**setup_fields(layout))
        parameters = [layout.names[tensor.key] for tensor in answering] + scaled
        body += replay_lines(analysis, answering, made)

    header = f"def generate({', '.join(parameters)}):"
    return setup + "\n    ".join([header, *body]) + "\n"


def write_pack(
    analysis: Analysis, tuning: Tuning, notes: list[str], compiled: bool
) -> dict[str, str]:
    """The text of each file, by its name. With `compiled`, the baseline is under torch.compile."""
    files = {
        "problem.toml": problem_toml(analysis, tuning, compiled),
        "statement.md": statement(analysis, notes, compiled),
        "model.py": analysis.source.program,
        "support.py": Path(__file__).with_name("support.py").read_text(encoding="utf-8"),
        "reference.py": caller(analysis, "reference"),
        "baseline.py": caller(analysis, "baseline"),
    }

    if code := generator(analysis):
        files["generator.py"] = code
    return files
