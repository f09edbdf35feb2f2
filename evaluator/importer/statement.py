"""Writes what a submitter is shown."""

import torch

from ..problem.data_types import NAME_OF_DTYPE
from .analysis import Analysis
from .layout import Layout
from .numbers import as_expression
from .tensor import Tensor


def meaning(tensor: Tensor, layout: Layout) -> str:
    if tensor.role == "weight":
        return f"The module's `{tensor.label}`"

    parts = ["Output" if tensor.result is not None else f"The argument `{tensor.label}`"]
    if tensor.is_checked and tensor.result is None:
        parts.append("changed in place" if tensor.role == "input" else "which is filled")
    if not tensor.origin.plain:
        parts.append("made as the source makes it")

    if tensor.dtype == torch.bool:
        parts.append("0 or 1")
    elif tensor.dtype != tensor.held_dtype:
        parts.append(f"the bits of `{tensor.dtype}`")

    if tensor.order or tensor.strides:
        parts.append(f"which the source sees as `{layout.views[tensor.key]}`")
    return ", ".join(parts)


def task(analysis: Analysis) -> str:
    layout = analysis.layout
    call = analysis.source.entry
    if layout.init is not None:
        call += f"({layout.init})"
    call += f"({layout.arguments})"

    mode = "under torch.compile" if analysis.options.compile else "run eagerly"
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
        shape = as_expression(", ".join(layout.shapes[tensor.key]))
        rows.append(f"| `{name}` | `{type_name}[{shape}]` | {meaning(tensor, layout)} |")
    return "\n".join(rows)


def code_block(text: str) -> str:
    fence = "````" if "```" in text else "```"
    return f"{fence}python\n{text.strip()}\n{fence}"


def statement(analysis: Analysis, notes: list[str]) -> str:
    """The pack's statement.md."""
    paragraphs = [
        analysis.source.description,
        task(analysis),
        tensor_table(analysis.layout),
        "\n".join(f"- {note}" for note in notes),
        code_block(analysis.source.text),
    ]

    return "\n\n".join(filter(None, paragraphs)) + "\n"
