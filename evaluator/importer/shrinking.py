"""Finds smaller sizes at which a source still runs and is still the same operation."""

import re
from collections.abc import Callable, Iterator

from .refusal import Refusal
from .source import Sizes, Source
from .tracing import Trace, trace

# Each of a case's costs as a share of its limit.
Limits = Callable[[Trace], list[float]]

SETTING = re.compile(r"kernel|stride|pad|dilation|pool|group", re.I)
DIVISOR = re.compile(r"groups|heads", re.I)
BATCH = re.compile(r"batch", re.I)
GROUP_WIDTH = 16
LEAST_BATCH = 4


def excess(limits: Limits, case: Trace) -> float:
    return sum(max(share - 1, 0) for share in limits(case))


def half(value: int) -> int:
    return value // 2 | value % 2


class Shrinker:
    def __init__(self, source: Source, original: Trace) -> None:
        self._source = source
        self._original = original
        self._tried: dict[str, Trace | None] = {}

    def attempt(self, sizes: Sizes) -> Trace | None:
        """None if the source fails at these sizes, or loses a side."""
        if (key := repr(sizes)) not in self._tried:
            try:
                case = trace(self._source, sizes)
                self._tried[key] = case if self._is_alike(case) else None
            except Refusal:
                self._tried[key] = None
        return self._tried[key]

    def _is_alike(self, case: Trace) -> bool:
        return case.form == self._original.form and all(
            side >= min(was, 2)
            for now, before in zip(case.tensors, self._original.tensors, strict=True)
            for side, was in zip(now.shape, before.shape, strict=True)
        )

    def _moves(self, sizes: Sizes, name: str, free: list[str]) -> Iterator[Sizes]:
        value = sizes[name]
        alone = sizes | {name: half(value)}
        others = [other for other in free if other != name and sizes[other] >= 4]
        for other in filter(DIVISOR.search, others):
            # A group of one or two channels is normalised to nothing, so the groups become fewer instead.
            narrow = value % sizes[other] == 0 and value <= GROUP_WIDTH * sizes[other]
            if narrow and not self.attempt(sizes | {name: value + 1}):
                yield alone | {other: half(sizes[other])}
        yield alone
        tied = [other for other in others if not SETTING.search(other) or DIVISOR.search(other)]
        yield alone | {other: half(value) for other in tied if sizes[other] == value}
        yield from (alone | {other: half(sizes[other])} for other in tied)
        yield sizes | {name: value * 3 // 4}

    def shrink(self, case: Trace, limits: Limits, firm_too: bool = False, least: int = 4) -> Trace:
        """Halves the largest size, batches before others, until the case is within the limits or nothing helps."""
        free = [
            name for name in self._source.shrinkable if firm_too or name not in self._source.firm
        ]
        left = [name for name in free if not SETTING.search(name)]
        while left and (over := excess(limits, case)) > 0:
            name = max(left, key=lambda name: case.sizes[name] * (4 if BATCH.search(name) else 1))
            room = half(case.sizes[name]) >= (2 if BATCH.search(name) else least)
            tried = map(self.attempt, self._moves(case.sizes, name, free) if room else ())
            first = next(filter(None, tried), None)
            if first and excess(limits, first) < over:
                case = first
            else:
                left.remove(name)
        return case

    def smaller_batch(self, case: Trace, limits: Limits) -> Trace | None:
        """A case within the limits that differs only in its batch, if that need not become tiny."""
        for name in filter(BATCH.search, self._source.shrinkable):
            smaller: Trace | None = case
            while (
                smaller and smaller.sizes[name] >= 2 * LEAST_BATCH and name not in self._source.firm
            ):
                smaller = self.attempt(smaller.sizes | {name: half(smaller.sizes[name])})
                if smaller and not excess(limits, smaller):
                    return smaller
        return None

    def uneven(self, case: Trace) -> Trace:
        """Makes odd those sizes that the module does not know of."""
        for name in self._source.shrinkable:
            value = case.sizes[name]
            if name in self._source.firm or SETTING.search(name) or value % 2 or value < 4:
                continue
            odd = self.attempt(case.sizes | {name: value - 1})
            same = odd and odd.init == case.init and odd.having("weight") == case.having("weight")
            if odd and same and odd.elements() < case.elements():
                case = odd
        return case
