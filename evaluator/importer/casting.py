"""Casts a source to fp16 or bf16, as KernelBench's `precision` does."""

from dataclasses import replace

from ..problem.data_types import DTYPE_OF_NAME
from .source import Source

# By the value of --precision, the type's name in problem.toml.
CAST_TYPES = {"fp16": "f16", "bf16": "bf16"}

# runtime/support.py casts the inputs and the module to `_cast_type`.
CASTING_LOAD = """

_load_uncast = load


def load(_sizes):
    import torch
    return _load_uncast(_sizes) | {{"_cast_type": {dtype}}}
"""


def cast(source: Source, precision: str) -> Source:
    """The same source, unless `precision` is one of CAST_TYPES."""
    if precision not in CAST_TYPES:
        return source

    dtype = DTYPE_OF_NAME[CAST_TYPES[precision]]
    note = f"The code's floating-point inputs and weights are cast to `{dtype}`."
    return replace(
        source,
        program=source.program + CASTING_LOAD.format(dtype=dtype),
        notes=[*source.notes, note],
    )
