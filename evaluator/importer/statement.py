"""Writes what a submitter is shown."""

import torch

from ..problem.data_types import NAME_OF_DTYPE
from .analysis import Analysis
from .layout import Layout
from .tracing import Tensor

MEANING_OF_ROLE = {"input": "The argument `{}`", "weight": "The module's `{}`", "output": "Output"}


def meaning(tensor: Tensor) -> str:
    text = MEANING_OF_ROLE[tensor.role].format(tensor.label)
    if not tensor.origin.plain:
        text += ", made as the source makes it"
    if tensor.dtype == torch.bool:
        text += " (0 or 1)"
    return text


def task(analysis: Analysis, compiled: bool) -> str:
    layout = analysis.layout
    call = analysis.source.entry
    if layout.init is not None:
        call += f"({layout.init})"
    call += f"({layout.arguments})"

    mode = "under torch.compile" if compiled else "run eagerly"
    return (
        f"Compute `{call}` as the code below does, in {analysis.precision}. Inputs and weights are "
        "drawn anew on every turn, with signs and scales that the code's own examples may lack, "
        f"and the cases give the sizes. The baseline is the same code in PyTorch, {mode}."
    )


def tensor_table(layout: Layout) -> str:
    rows = ["| Tensor | Type and shape | Holds |", "|---|---|---|"]
    for tensor in layout.tensors:
        name = layout.names[tensor.key]
        type_name = NAME_OF_DTYPE[tensor.dtype]
        shape = ", ".join(layout.shapes[tensor.key])
        rows.append(f"| `{name}` | `{type_name}[{shape}]` | {meaning(tensor)} |")
    return "\n".join(rows)


def code_block(text: str) -> str:
    fence = "````" if "```" in text else "```"
    return f"{fence}python\n{text.strip()}\n{fence}"


def statement(analysis: Analysis, notes: list[str], compiled: bool) -> str:
    """The pack's statement.md."""
    paragraphs = [
        analysis.source.description,
        task(analysis, compiled),
        tensor_table(analysis.layout),
        "\n".join(f"- {note}" for note in notes),
        code_block(analysis.source.text),
    ]

    return "\n\n".join(filter(None, paragraphs)) + "\n"
