"""Finds smaller sizes at which a source still runs and is still the same operation."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from .refusal import Refusal
from .source import Sizes, Source
from .tracing import Trace, trace

# Gives each of a case's costs as a share of its limit.
Budget = Callable[[Trace], list[float]]

# What a size is for is guessed from its name. A setting says which operation is meant, and a
# divisor must go on dividing another size.
SETTING = re.compile(r"kernel|stride|pad|dilation|pool|group", re.I)
DIVISOR = re.compile(r"groups|heads", re.I)
BATCH = re.compile(r"batch", re.I)

# A smaller size is neither made odd nor halved along with another.
LEAST_SIZE = 4
# Groups of at most so many channels become fewer, rather than narrower.
NARROW_GROUP = 16

# When all sizes are shrunk, a batch counts as this many times its size, and may become this small.
BATCH_PRIORITY = 4
LEAST_BATCH = 2
# When only the batch is shrunk.
LEAST_BATCH_ALONE = 4

# A size is left alone where halving it saves less than this share.
LEAST_GAIN = 0.1

# A norm of fewer values magnifies rounding errors, until no limit can tell right from wrong.
LEAST_NORM = 16

# The judge runs the reference many times over for an output of fewer elements.
LEAST_OUTPUT = 64

# A source with more weights is a network, which takes long to trace. Its widths are changed all
# together, and one by one only if it is still this far over its budget.
MANY_WEIGHTS = 24
FAR_OVER = 50
NARROWING_FACTORS = (2, 4, 8, 16, 32)


def excess(budget: Budget, case: Trace) -> float:
    """0 for a case that is within the budget."""
    return sum(max(share - 1, 0) for share in budget(case))


def helps(budget: Budget, before: Trace, after: Trace) -> bool:
    """Whether a cost that is over its limit has fallen within it, or by much."""
    shares = zip(budget(before), budget(after), strict=True)
    has_fallen = any(old > 1 and new <= max(1, (1 - LEAST_GAIN) * old) for old, new in shares)
    return has_fallen and excess(budget, after) < excess(budget, before)


def half(value: int) -> int:
    """An odd value stays odd."""
    return (value // 2) | (value % 2)


def narrower(value: int, factor: int) -> int:
    return max(value // factor, min(value, LEAST_SIZE))


def next_to_shrink(sizes: Sizes, names: list[str]) -> str:
    def priority(name: str) -> int:
        factor = BATCH_PRIORITY if BATCH.search(name) else 1
        return int(sizes[name]) * factor

    return max(names, key=priority)


class Shrinker:
    """Traces a source at other sizes, and remembers each trace. Sizes that fail are passed over."""

    def __init__(self, source: Source, original: Trace) -> None:
        self._source = source
        self._original = original
        # None where the source fails.
        self._tried: dict[str, Trace | None] = {}
        self._least_output = LEAST_OUTPUT

    @contextmanager
    def allowing_small_outputs(self) -> Iterator[None]:
        self._least_output = 1
        try:
            yield
        finally:
            self._least_output = LEAST_OUTPUT

    def attempt(self, sizes: Sizes) -> Trace | None:
        """None if the source fails at these sizes, or loses a side."""
        case = self._trace(sizes)
        return case if case and self._is_alike(case) else None

    def shrink(
        self, case: Trace, budget: Budget, firm_too: bool = False, least: int = LEAST_SIZE
    ) -> Trace:
        """Halves the largest size, again and again, until the case is within the budget.

        It stops early if nothing helps, or if only a size under `least` would.
        """
        is_network = len(case.having("weight")) > MANY_WEIGHTS
        spares_firm = is_network and excess(budget, case) < FAR_OVER
        firm = [] if firm_too and not spares_firm else self._source.firm
        free = [name for name in self._source.shrinkable if name not in firm]
        promising = [name for name in free if not SETTING.search(name)]

        while promising and excess(budget, case) > 0:
            name = next_to_shrink(case.sizes, promising)
            smaller = self._shrink_one(case.sizes, name, free, least)

            if smaller and helps(budget, case, smaller):
                case = smaller
            else:
                promising.remove(name)
        return case

    def narrow(self, case: Trace, budget: Budget) -> Trace:
        """Divides all the firm sizes by one factor: the least that fits, or the most that runs."""
        widths = self._widths(case)

        best = case
        for factor in NARROWING_FACTORS:
            if not excess(budget, best):
                break

            narrowed = {name: narrower(case.sizes[name], factor) for name in widths}
            candidate = self.attempt(case.sizes | narrowed)
            if candidate and excess(budget, candidate) < excess(budget, best):
                best = candidate
        return best

    def smaller_batch(self, case: Trace, budget: Budget) -> Trace | None:
        """A case within the budget that differs only in its batch, if that need not become tiny."""
        for name in filter(BATCH.search, self._source.shrinkable):
            if name in self._source.firm:
                continue

            smaller: Trace | None = case
            while smaller and smaller.sizes[name] >= 2 * LEAST_BATCH_ALONE:
                smaller = self.attempt(smaller.sizes | {name: half(smaller.sizes[name])})
                if smaller and not excess(budget, smaller):
                    return smaller
        return None

    def uneven(self, case: Trace) -> Trace:
        """Makes odd those sizes that the module does not know of."""
        for name in self._source.shrinkable:
            value = case.sizes[name]
            if name in self._source.firm or SETTING.search(name):
                continue
            if value % 2 == 1 or value < LEAST_SIZE:
                continue

            odd = self.attempt(case.sizes | {name: value - 1})
            if odd and has_same_module(odd, case) and odd.elements() < case.elements():
                case = odd
        return case

    def _trace(self, sizes: Sizes) -> Trace | None:
        key = repr(sizes)
        if key not in self._tried:
            try:
                self._tried[key] = trace(self._source, sizes)
            except Refusal:
                self._tried[key] = None
        return self._tried[key]

    def _widths(self, case: Trace) -> list[str]:
        """The firm sizes, without any that counts layers."""

        def keeps_form(names: list[str]) -> bool:
            halved = self._trace(case.sizes | {name: half(case.sizes[name]) for name in names})
            return halved is None or halved.form == case.form

        firm = self._source.firm
        return firm if keeps_form(firm) else [name for name in firm if keeps_form([name])]

    def _is_alike(self, case: Trace) -> bool:
        if case.form != self._original.form:
            return False

        if case.shortest_norm < min(self._original.shortest_norm, LEAST_NORM):
            return False

        for now, before in zip(case.checked, self._original.checked, strict=True):
            if now.elements < self._least_output <= before.elements:
                return False

        # A side that shrinks to 1 is as good as lost.
        for now, before in zip(case.tensors, self._original.tensors, strict=True):
            sides = zip(now.shape, before.shape, strict=True)
            if any(side < min(was, 2) for side, was in sides):
                return False
        return True

    def _shrink_one(self, sizes: Sizes, name: str, free: list[str], least: int) -> Trace | None:
        """The first of `_moves` at which the source runs."""
        floor = LEAST_BATCH if BATCH.search(name) else least
        if half(sizes[name]) < floor:
            return None

        for move in self._moves(sizes, name, free):
            if smaller := self.attempt(move):
                return smaller
        return None

    def _moves(self, sizes: Sizes, name: str, free: list[str]) -> Iterator[Sizes]:
        """Ways to make one size smaller, the best first. The `free` ones may change with it."""
        value = sizes[name]
        halved = sizes | {name: half(value)}
        others = [other for other in free if other != name and sizes[other] >= LEAST_SIZE]

        # A group of one or two channels is normalised to nothing, so the groups become fewer.
        for divisor in filter(DIVISOR.search, others):
            if self._makes_narrow_groups(sizes, name, divisor):
                yield halved | {divisor: half(sizes[divisor])}

        yield halved

        # It may have to stay equal to other sizes, or in proportion to one.
        tied = [other for other in others if not SETTING.search(other) or DIVISOR.search(other)]
        equal = [other for other in tied if sizes[other] == value]
        yield halved | dict.fromkeys(equal, half(value))
        for other in tied:
            yield halved | {other: half(sizes[other])}

        yield sizes | {name: value * 3 // 4}

    def _makes_narrow_groups(self, sizes: Sizes, name: str, divisor: str) -> bool:
        channels = sizes[name]
        groups = sizes[divisor]
        if channels % groups != 0 or channels > NARROW_GROUP * groups:
            return False

        # If the source runs with one more, it does not divide this size into groups.
        return self.attempt(sizes | {name: channels + 1}) is None


def has_same_module(case: Trace, other: Trace) -> bool:
    return case.init == other.init and case.having("weight") == other.having("weight")
