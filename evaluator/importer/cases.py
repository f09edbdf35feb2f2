"""Chooses a problem's cases: the source's own, and small ones for emulation."""

from collections import Counter
from dataclasses import dataclass
from typing import TypeVar

from ..problem import limits
from .options import Options
from .refusal import Refusal
from .shrinking import Budget, Shrinker, excess
from .source import Source
from .tracing import Trace, check_count, check_host_reads, trace

T = TypeVar("T")

# The cases `small` and `odd` take the other two places.
MAX_WORKLOADS = limits.CASES - 2
MAX_SCORED = 3

EMULATED_INTERMEDIATE_ELEMENTS = 2**22

# What the case `small` aims at. The weights may have as many elements again.
SMALL_ELEMENTS = 2**14
SMALL_FLOPS = 2**24
SMALL_INTERMEDIATE_ELEMENTS = 2**17

# Beyond so many sizes that differ between the cases, only the first are doubled for neighbours.
MAX_NEIGHBOURS = 12


@dataclass
class Case:
    """A case of problem.toml."""

    name: str
    trace: Trace
    scored: bool = False
    emulation_only: bool = False
    pieces: int = 1


@dataclass
class Cases:
    """All the sizes at which the importer looks at a source."""

    # The small ones come first, and the largest last.
    cases: list[Case]
    # Small enough to run on the CPU. It need not be a case.
    probe: Trace
    # More sizes at which the source runs, which show what each side depends on.
    neighbours: list[Trace]


def least_bytes(case: Trace) -> int:
    """What the card must hold: the tensors, and the judge's and the baseline's outputs."""
    return case.bytes + 2 * sum(tensor.bytes for tensor in case.checked)


def emulation_budget(case: Trace) -> list[float]:
    return [
        case.elements() / limits.EMULATED_ELEMENTS,
        case.flops / limits.EMULATED_FLOPS,
        case.largest_intermediate / EMULATED_INTERMEDIATE_ELEMENTS,
    ]


def rehearsal_budget(case: Trace) -> list[float]:
    return [
        case.elements() / limits.REHEARSED_ELEMENTS,
        case.flops / limits.REHEARSED_FLOPS,
        case.largest_intermediate / limits.REHEARSED_ELEMENTS,
    ]


def small_budget(case: Trace) -> list[float]:
    return [
        case.elements("input", "output") / SMALL_ELEMENTS,
        case.elements("weight") / SMALL_ELEMENTS,
        case.flops / SMALL_FLOPS,
        case.largest_intermediate / SMALL_INTERMEDIATE_ELEMENTS,
    ]


def spread(items: list[T], count: int) -> list[T]:
    """At most `count` of them: evenly spaced, with the first and the last."""
    if len(items) <= count:
        return items

    last = len(items) - 1
    return [items[i * last // (count - 1)] for i in range(count)]


def changes(before: Trace, after: Trace) -> str:
    changed = [name for name, value in before.sizes.items() if after.sizes[name] != value]
    return ", ".join(f"{name} from {before.sizes[name]} to {after.sizes[name]}" for name in changed)


def fit(shrinker: Shrinker, case: Trace, budget: Budget) -> Trace:
    """Changes the firm sizes only if it must. The result may still be over the budget."""
    smaller = shrinker.shrink(case, budget)
    for least in (4, 2):
        if excess(budget, smaller):
            smaller = shrinker.shrink(shrinker.narrow(case, budget), budget, True, least)
    return smaller


def of_one_form(workloads: list[Trace], notes: list[str]) -> list[Trace]:
    """Those of the commonest form."""
    [(commonest, count)] = Counter(repr(case.form) for case in workloads).most_common(1)
    if count < len(workloads):
        notes.append(
            f"{len(workloads) - count} of {len(workloads)} workloads are left out, since their "
            "tensors differ from the others' in number, type, rank or layout."
        )
    return [case for case in workloads if repr(case.form) == commonest]


def trace_workloads(source: Source, notes: list[str]) -> list[Trace]:
    """From the smallest to the largest. Raises Refusal."""
    distinct = {repr(sizes): sizes for sizes in source.workloads}

    workloads = []
    for sizes in distinct.values():
        workloads.append(trace(source, sizes))
        # A source that reads values is slow to trace, and one workload mostly tells.
        if len(workloads) == 1:
            check_host_reads(source, workloads[0])

    workloads.sort(key=lambda case: (case.bytes, case.flops))
    workloads = of_one_form(workloads, notes)
    # Shrinking a whole network takes long, and would be in vain.
    check_count([tensor for tensor in workloads[0].tensors if not tensor.buffer])

    if len(workloads) > MAX_WORKLOADS:
        notes.append(
            f"{MAX_WORKLOADS} of its {len(workloads)} workloads are kept, from the smallest to the "
            "largest."
        )
    return spread(workloads, MAX_WORKLOADS)


def own_cases(
    shrinker: Shrinker, workloads: list[Trace], options: Options, notes: list[str]
) -> list[Case]:
    """The workloads that fit. Only --max-bytes has one shrunk, if none does."""
    if options.max_bytes:
        bound = f"--max-bytes {options.max_bytes}"
        fitting = [case for case in workloads if case.bytes <= options.max_bytes]
        if not fitting:
            return [reduced_case(shrinker, workloads[0], options.max_bytes, notes)]
    else:
        bound = f"a card of {options.room / 1e9:.0f} GB"
        fitting = [case for case in workloads if least_bytes(case) <= options.room]
        if not fitting:
            needed = least_bytes(workloads[0]) / 1e9
            raise Refusal(
                f"it needs more than {needed:.0f} GB, and so {bound} is too small; see --max-bytes"
            )

    if len(workloads) == 1:
        return [Case("full", fitting[0], scored=True)]

    left_out = len(workloads) - len(fitting)
    if left_out:
        notes.append(f"{left_out} of {len(workloads)} workloads are left out to fit {bound}.")

    scored = spread(fitting, MAX_SCORED)
    return [Case(f"workload-{i}", case, case in scored) for i, case in enumerate(fitting, 1)]


def reduced_case(shrinker: Shrinker, workload: Trace, max_bytes: int, notes: list[str]) -> Case:
    def budget(case: Trace) -> list[float]:
        return [case.bytes / max_bytes]

    with shrinker.allowing_small_outputs():
        reduced = shrinker.smaller_batch(workload, budget) or fit(shrinker, workload, budget)
    if excess(budget, reduced):
        raise Refusal(
            f"it cannot be shrunk to fit --max-bytes {max_bytes}: its tensors still have "
            f"{reduced.bytes} bytes"
        )

    notes.append(f"Shrunk to fit --max-bytes {max_bytes}: {changes(workload, reduced)}.")
    return Case("reduced", reduced, scored=True)


def choose_probe(shrinker: Shrinker, smallest: Trace) -> Trace:
    """Changes the firm sizes only if emulation could not run the case otherwise."""
    probe = shrinker.shrink(smallest, small_budget)
    if not excess(emulation_budget, probe):
        return probe

    with shrinker.allowing_small_outputs():
        smaller = shrinker.shrink(probe, emulation_budget)
    if not excess(emulation_budget, smaller):
        return smaller

    probe = shrinker.shrink(shrinker.narrow(probe, small_budget), small_budget, firm_too=True)
    with shrinker.allowing_small_outputs():
        probe = shrinker.shrink(probe, emulation_budget, firm_too=True, least=2)
    if excess(rehearsal_budget, probe):
        raise Refusal(
            "it cannot be shrunk to a size that runs on the CPU: "
            f"its tensors still have {probe.elements()} elements"
        )
    return probe


def small_cases(
    source: Source, shrinker: Shrinker, probe: Trace, own: Trace, options: Options, notes: list[str]
) -> list[Case]:
    """`own` is the smallest of the source's own cases."""
    firm = [name for name in own.sizes if name in source.firm]
    changed = ", ".join(name for name in firm if probe.sizes[name] != own.sizes[name])
    can_be_emulated = not excess(emulation_budget, probe)

    if options.shapes == "varied" and not changed:
        with shrinker.allowing_small_outputs():
            return [Case("odd", shrinker.uneven(probe)), Case("small", probe)]
    if not excess(emulation_budget, own):
        return []

    # Its only use would be to admit the pack without a GPU.
    if not options.emulated and not (options.shapes == "source" and can_be_emulated):
        notes.append("It has no case for emulation, which would have to change its fixed sizes.")
        return []

    if can_be_emulated:
        what = f"the fixed {changed}" if changed else "its sizes"
        notes.append(f"Only emulation runs the case small, which changes {what}.")
    else:
        notes.append("It is too large to emulate. The case small serves only to admit it.")
    return [Case("small", probe, emulation_only=True)]


def neighbours_of(
    probe: Trace, source: Source, shrinker: Shrinker, cases: list[Case]
) -> list[Trace]:
    """The probe with one size doubled, for each size that differs between the cases."""
    varying = []
    for name in source.shrinkable:
        if len({case.trace.sizes[name] for case in cases}) > 1:
            varying.append(name)

    doubled = [probe.sizes | {name: 2 * probe.sizes[name]} for name in varying[:MAX_NEIGHBOURS]]
    return list(filter(None, map(shrinker.attempt, doubled)))


def choose_cases(
    source: Source, workloads: list[Trace], options: Options, notes: list[str]
) -> Cases:
    """Raises Refusal."""
    shrinker = Shrinker(source, workloads[0])
    cases = own_cases(shrinker, workloads, options, notes)

    smallest = cases[0].trace
    probe = choose_probe(shrinker, smallest)
    for extra in reversed(small_cases(source, shrinker, probe, smallest, options, notes)):
        if all(extra.trace.sizes != case.trace.sizes for case in cases):
            cases.insert(0, extra)

    return Cases(cases, probe, neighbours_of(probe, source, shrinker, cases))
