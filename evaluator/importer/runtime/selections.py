"""The reference of a source that leaves something open: a tie, or an element that it never writes.

Where an output holds the indices that a selection chose, the reference follows the submitted choice
in each row in which it is valid. Whatever else depends on a tie, or on memory that was never
written, is found by deciding those differently, and is not checked.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

aten = torch.ops.aten

SORTS = (aten.sort.default, aten.sort.stable)
MAXIMA = (aten.argmax.default, aten.max.dim)
MINIMA = (aten.argmin.default, aten.min.dim)
SELECTIONS = (aten.topk.default, *SORTS, *MAXIMA, *MINIMA)

ALLOCATIONS = (aten.empty, aten.empty_like, aten.empty_strided, aten.new_empty)
WIDE_RANGED_TYPES = (torch.float64, torch.float32, torch.bfloat16, torch.float16)

# Each key of a run of ties is tried in each place, for runs of up to this length.
LONGEST_RUN_TRIED = 8
# Ties may leave this share of an output unchecked. A small output can have more by chance.
MOST_UNCHECKED_SHARE = 0.1
SMALL_OUTPUT = 1024

# Two results differ if they do by this share of their size. The order of a sum does less.
NOISE = {torch.float64: 1e-10, torch.float32: 1e-5}
NOISE_OF_NARROW_TYPES = 1e-2


class Selection:
    """One call of a selecting operator, seen as rows from each of which some keys are picked."""

    def __init__(self, operator: Any, args: Any, kwargs: dict[str, Any]) -> None:
        parameters = operator._schema.arguments
        named = {each.name: each.default_value for each in parameters}
        named |= dict(zip(list(named), args, strict=False)) | kwargs

        self.result = operator(*args, **kwargs)
        self.indices = self.result[1] if isinstance(self.result, tuple) else self.result
        self.is_stable = bool(named.get("stable"))
        self._is_ordered = named.get("sorted", True)
        self._descending = named.get("largest", named.get("descending", operator in MAXIMA))

        keys = named["self"]
        is_flat = named["dim"] is None or keys.dim() == 0
        self._side = 0 if is_flat else named["dim"]
        self.rows = (keys.reshape(-1) if is_flat else keys).movedim(self._side, -1)

    def following(self, given: Any, slack: float) -> Any:
        """The result with the `given` indices, in each row in which they are a valid choice."""
        own = self._as_rows(self.indices)
        given = self._as_rows(given.long())
        picked = given.clamp(0, self.rows.shape[-1] - 1)

        best = self.rows.gather(-1, own)
        got = self.rows.gather(-1, picked)
        if not self._is_ordered:
            best = best.sort().values
            got = got.sort().values

        in_range = (picked == given).all(-1, keepdim=True)
        distinct = (picked.sort().values.diff() != 0).all(-1, keepdim=True)
        as_good = self._tie(best, got, slack).all(-1, keepdim=True)
        return self._result_of(torch.where(in_range & distinct & as_good, picked, own))

    def rotated(self, steps: int, slack: float) -> tuple[Any, int]:
        """The result with each run of tied keys rotated, and the longest run among the picks."""
        keys, order = self.rows.sort(descending=self._descending, stable=True)
        places = torch.arange(keys.shape[-1], device=keys.device).expand(keys.shape)

        breaks = ~self._tie(keys[..., 1:], keys[..., :-1], slack)
        edge = torch.ones_like(places[..., :1], dtype=torch.bool)
        first = torch.where(torch.cat([edge, breaks], -1), places, 0).cummax(-1).values
        ends = torch.where(torch.cat([breaks, edge], -1), places, keys.shape[-1])
        last = ends.flip(-1).cummin(-1).values.flip(-1)

        picked = slice(0, self._as_rows(self.indices).shape[-1])
        lengths = (last - first + 1)[..., picked]
        moved = first[..., picked] + ((places - first)[..., picked] + steps) % lengths
        return self._result_of(order.gather(-1, moved)), int(lengths.max())

    def typical_key(self) -> Any:
        return self.rows.double().nan_to_num(0, 0, 0).square().mean().sqrt()

    def _tie(self, a: Any, b: Any, slack: float) -> Any:
        if slack == 0:
            return a == b

        allowed = slack * (a.abs().nan_to_num(0, 0, 0) + self.typical_key())
        return (a == b) | ((a - b).abs() <= allowed)

    def _as_rows(self, indices: Any) -> Any:
        sides = list(self.rows.movedim(-1, self._side).shape)
        sides[self._side] = -1
        return indices.reshape(sides).movedim(self._side, -1)

    def _result_of(self, picked: Any) -> Any:
        def shaped(rows: Any) -> Any:
            return rows.movedim(-1, self._side).reshape(self.indices.shape).contiguous()

        if not isinstance(self.result, tuple):
            return shaped(picked)
        return shaped(self.rows.gather(-1, picked)), shaped(picked)


@dataclass
class Choices:
    """What a source leaves open. Its selections are numbered in the order of their calls."""

    # The outputs' names, in order.
    outputs: list[str]
    # For each selection that matters: how close two keys must be to tie, as a share of their size.
    slack: dict[int, float] = field(default_factory=dict)
    # For some of those: the output that holds its indices.
    shown_in: dict[int, str] = field(default_factory=dict)
    leaves_unwritten: bool = False

    @property
    def leaves_anything_open(self) -> bool:
        return bool(self.slack) or self.leaves_unwritten

    @property
    def has_hidden_ties(self) -> bool:
        """Whether a selection matters whose indices no output holds."""
        return self.slack.keys() != self.shown_in.keys()

    def reference(self, compute: Callable[..., Any], given: dict[str, Any]) -> dict[str, Any]:
        """`given` has the inputs, the numbers, and each output as NAME_actual."""

        def decided(mode: "Deciding") -> list[Any]:
            # The source may change its inputs.
            copies = {name: x.clone() if torch.is_tensor(x) else x for name, x in given.items()}
            with mode:
                return list(compute(**copies))

        first = Deciding(self, given)
        results = decided(first)
        answer = dict(zip(self.outputs, results, strict=True))
        if not self.has_hidden_ties and not self.leaves_unwritten:
            return answer

        masks = [torch.zeros_like(result, dtype=torch.bool) for result in results]

        def mark_changes(mode: "Deciding") -> None:
            for mask, result, other in zip(masks, results, decided(mode), strict=True):
                mask |= differ(result, other)

        for steps in range(1, min(first.longest_run, LONGEST_RUN_TRIED)):
            mark_changes(Deciding(self, given, rotation=steps))
        check_share(self.outputs, masks)

        if self.leaves_unwritten:
            mark_changes(Deciding(self, given, marks_unwritten=True))
        names = [f"{name}_unchecked" for name in self.outputs]
        return answer | dict(zip(names, masks, strict=True))


def check_share(outputs: list[str], masks: list[Any]) -> None:
    for name, mask in zip(outputs, masks, strict=True):
        if mask.numel() >= SMALL_OUTPUT and mask.sum() > MOST_UNCHECKED_SHARE * mask.numel():
            raise ValueError(f"too much of {name} depends on how ties are decided")


class Deciding(TorchDispatchMode):  # type: ignore[misc]
    """Decides all that is open in one way. `given` is as in Choices.reference."""

    def __init__(
        self,
        choices: Choices,
        given: dict[str, Any],
        rotation: int = 0,
        marks_unwritten: bool = False,
    ) -> None:
        """Hidden ties are rotated by `rotation`. New memory holds zeros, unless it is marked."""
        super().__init__()
        self._choices = choices
        self._given = given
        self._rotation = rotation
        self._marks_unwritten = marks_unwritten
        self._calls = 0
        # Of the hidden ties so far.
        self.longest_run = 1

    def __torch_dispatch__(
        self, operator: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if operator in SELECTIONS:
            return self._select(Selection(operator, args, kwargs))

        result = operator(*args, **kwargs)
        if operator.overloadpacket in ALLOCATIONS:
            result.fill_(mark_for(result.dtype) if self._marks_unwritten else 0)
        return result

    def _select(self, selection: Selection) -> Any:
        number = self._calls
        self._calls += 1

        slack = self._choices.slack.get(number)
        if slack is None:
            return selection.result
        if output := self._choices.shown_in.get(number):
            return selection.following(self._given[f"{output}_actual"], slack)

        result, run = selection.rotated(self._rotation, slack)
        self.longest_run = max(self.longest_run, run)
        return result


def mark_for(dtype: Any) -> float:
    """A value that stands out however large the data are. NaN would survive a product with 0."""
    return float(torch.finfo(dtype).max) if dtype in WIDE_RANGED_TYPES else 1


def differ(a: Any, b: Any) -> Any:
    if not a.is_floating_point():
        return a != b

    noise = NOISE.get(a.dtype, NOISE_OF_NARROW_TYPES)
    a, b = a.double(), b.double()
    typical = float(a.nan_to_num(0, 0, 0).square().mean().sqrt())
    return ~torch.isclose(a, b, rtol=noise, atol=noise * typical, equal_nan=True)
