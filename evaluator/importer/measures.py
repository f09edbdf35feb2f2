"""Judges a rehearsal's outputs roughly as the judge would. They are all in float64."""

import math
from typing import Any

import torch

from .rehearsal import Rehearsal, Values

# Errors as shares of an element's scale: the least that a rule can see, and what float64 makes of
# no change at all.
VISIBLE = 1e-5
NOISE = 1e-9

# The rule's limit before any repair, in units of the honest set's error. Other orders of summation
# have several times PyTorch's error.
USUAL_MULTIPLE = 32
# The next lower precision has only 8 times the error of TF32.
MULTIPLE_FOR_TF32 = 4

# Of an output's elements, at least this share must be large enough to be seen.
LEAST_VISIBLE_SHARE = 0.1
# Keeps an output of zeros from being divided by.
LEAST_SCALE = 1e-300


def first_multiple(precision: str) -> int:
    return MULTIPLE_FOR_TF32 if precision == "tf32" else USUAL_MULTIPLE


def distance(actual: list[Any], expected: list[Any]) -> float:
    """The largest error in any output, as a share of its element's scale."""
    worst = 0.0
    for values, wanted in zip(actual, expected, strict=True):
        squares = wanted.nan_to_num(0, 0, 0).square()
        scales = (squares + squares.mean()).sqrt().clamp_min(LEAST_SCALE)

        errors = torch.where(values == wanted, 0, (values - wanted).abs() / scales)
        worst = max(worst, errors.nan_to_num(math.inf).max().item())
    return worst


def error_of(rehearsal: Rehearsal, values: Values, actual: list[Any]) -> float:
    """Of an answer for these inputs. A valid choice among ties is no error."""
    expected, _ = rehearsal.expected_for(values, actual)
    return distance(actual, expected)


def limit_for(rehearsal: Rehearsal, values: Values) -> float:
    """About the limit that admission would set."""
    honest_error = error_of(rehearsal, values, rehearsal.run(rehearsal.as_declared(values)))

    # The judge does not count the rounding of a narrow output, which is most of this error.
    is_narrow = rehearsal.precision in ("fp16", "bf16")
    multiple = MULTIPLE_FOR_TF32 if is_narrow else first_multiple(rehearsal.precision)
    return max(multiple * honest_error, VISIBLE)


def is_sound(honest: list[Any], expected: list[Any]) -> bool:
    """No NaN, and no infinity but those that the source means, which no overflow made."""
    for values, wanted in zip(honest, expected, strict=True):
        if values.isnan().any() or wanted.isnan().any() or not wanted.isfinite().any():
            return False
        if not torch.equal(values.isinf(), wanted.isinf()):
            return False
    return True


def is_sparse(result: Any) -> bool:
    """So much of it is next to nothing, or its rows so die away, that a dropped tile could pass."""
    typical = result.nan_to_num(0, 0, 0).square().mean().sqrt()
    visible = result.abs() > VISIBLE * typical

    middle = visible.shape[-1] // 2
    ends_of_rows = visible[..., middle:]
    return bool(visible.double().mean() < LEAST_VISIBLE_SHARE or not ends_of_rows.any())
