"""Writes what a submitter is shown."""

import torch

from ..problem.data_types import NAME_OF_DTYPE
from .analysis import Analysis
from .tracing import Tensor


def meaning(tensor: Tensor) -> str:
    text = {"input": "The argument `{}`", "weight": "The module's `{}`", "output": "Output"}[
        tensor.role
    ]
    made = ", made as the source makes it" * (not tensor.origin.plain)
    return text.format(tensor.label) + made + (" (0 or 1)" if tensor.dtype == torch.bool else "")


def statement(analysis: Analysis, notes: list[str], compiled: bool) -> str:
    source, layout = analysis.source, analysis.layout
    call = (
        source.entry
        + (f"({layout.init})" if layout.init is not None else "")
        + f"({layout.arguments})"
    )
    rows = [
        f"| `{layout.names[t.key]}` | `{NAME_OF_DTYPE[t.dtype]}[{', '.join(layout.shapes[t.key])}]` | {meaning(t)} |"
        for t in layout.tensors
    ]
    fence = "````" if "```" in source.text else "```"
    paragraphs = [
        source.description,
        f"Compute `{call}` as the code below does, in {analysis.precision}. Inputs and weights are drawn anew on every "
        "turn, with signs and scales that the code's own examples may lack, and the cases give the sizes. The baseline "
        f"is the same code in PyTorch, {'under torch.compile' if compiled else 'run eagerly'}.",
        "\n".join(["| Tensor | Type and shape | Holds |", "|---|---|---|", *rows]),
        "\n".join(f"- {note}" for note in notes),
        f"{fence}python\n{source.text.strip()}\n{fence}",
    ]
    return "\n\n".join(filter(None, paragraphs)) + "\n"
