"""Plans how a case that is too large for a reference in float64 is checked in pieces."""

import math
from typing import Any

import torch

from ..problem import limits
from .layout import Layout
from .measures import NOISE, VISIBLE, distance
from .refusal import Refusal
from .rehearsal import INPUT_ERRORS, Filling, Rehearsal, Values
from .tensor import Tensor
from .tracing import Trace

# The reference may take this share of the card before it is cut, and each piece this much.
SHARE_OF_CARD_UNCUT = 0.1
SHARE_OF_CARD_FOR_A_PIECE = 0.05

FLOAT64_BYTES = 8
# An expected value and its scale.
BYTES_TO_COMPARE = 12
LIVE_INTERMEDIATES = 3


def reference_bytes(case: Trace) -> int:
    """Without the weights, which no piece can do without."""
    elements = case.elements("input") + LIVE_INTERMEDIATES * case.largest_intermediate
    return FLOAT64_BYTES * elements + compared_bytes(case)


def compared_bytes(case: Trace) -> int:
    return BYTES_TO_COMPARE * sum(tensor.elements for tensor in case.checked)


def pieces_for(case: Trace, has_batch: bool, room: float) -> int:
    """Without a batch the reference computes all at once, and only the comparison is cut."""
    if reference_bytes(case) <= SHARE_OF_CARD_UNCUT * room:
        return 1

    needed = reference_bytes(case) if has_batch else compared_bytes(case)
    return min(math.ceil(needed / (SHARE_OF_CARD_FOR_A_PIECE * room)), limits.PIECES)


def first_sides(layout: Layout, tensor: Tensor) -> list[int]:
    return [other.held_shape[0] for other in layout.in_each_trace(tensor)]


def is_separable(rehearsal: Rehearsal, values: Values, whole: list[Any], keys: set[str]) -> bool:
    """Whether the outputs for parts of these inputs are the parts of the `whole` outputs."""
    results = []
    try:
        for part in (slice(0, 1), slice(1, None)):
            results.append(rehearsal.run_wide(values | {key: values[key][part] for key in keys}))
    except (Refusal, *INPUT_ERRORS):
        return False

    joined = [torch.cat(parts) for parts in zip(*results, strict=True)]
    if any(a.shape != b.shape for a, b in zip(joined, whole, strict=True)):
        return False
    return distance(joined, whole) < (NOISE if rehearsal.widens else VISIBLE)


def find_batch(rehearsal: Rehearsal, layout: Layout, filling: Filling) -> set[str]:
    """The keys of the tensors whose first side is a batch. Empty if the source has none."""
    batch = first_sides(layout, layout.checked[0])
    if any(first_sides(layout, tensor) != batch for tensor in layout.checked):
        return set()
    if rehearsal.outputs[0].held_shape[0] < 2:
        return set()

    # A piece holds at least one item of the batch.
    outputs = [other for tensor in layout.checked for other in layout.in_each_trace(tensor)]
    if any(each.elements // each.held_shape[0] > limits.PIECE_ELEMENTS for each in outputs):
        return set()

    inputs = [each for each in layout.having("input") if each.strides is None]
    keys = [tensor.key for tensor in inputs if first_sides(layout, tensor) == batch]
    changed = {tensor.key for tensor in layout.having("input") if tensor.written}

    values = rehearsal.make_inputs(filling)
    whole = rehearsal.run_wide(values)

    # Of two square matrices, only one holds the rows of their product.
    for chosen in [set(keys), *({key} | changed for key in keys)]:
        if chosen and is_separable(rehearsal, values, whole, chosen):
            return chosen | {tensor.key for tensor in layout.checked}
    return set()
