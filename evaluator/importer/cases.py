"""Chooses a problem's cases: the source's own where they fit, and small ones for emulation."""

from dataclasses import dataclass

from ..problem import limits
from .refusal import Refusal
from .shrinking import Budget, Shrinker, excess
from .source import Source
from .tracing import Trace, check_count, trace

# The cases `small` and `odd` take the other two places.
MAX_WORKLOADS = limits.CASES - 2
MAX_SCORED = 3

# What the judge can use of a card of 80 GB.
JUDGE_BYTES = 64e9

EMULATED_INTERMEDIATE_ELEMENTS = 2**22

# What the case `small` aims at. The weights may have as many elements again.
SMALL_ELEMENTS = 2**14
SMALL_FLOPS = 2**24
SMALL_INTERMEDIATE_ELEMENTS = 2**17


@dataclass
class Case:
    """A case of problem.toml."""

    name: str
    scored: bool
    trace: Trace


@dataclass
class Cases:
    """All the sizes at which the importer looks at a source."""

    # The small ones come first, and the largest last.
    cases: list[Case]
    # Small enough to run on the CPU. It need not be a case.
    probe: Trace
    # More sizes at which the source runs, which show what each side depends on.
    neighbours: list[Trace]
    notes: list[str]


def judge_bytes(case: Trace) -> int:
    """About how much of the card's memory it takes to judge the case."""
    float64_bytes = 8
    bytes_for_an_output_element = 40

    # The judge and two runners hold the inputs.
    inputs = 3 * sum(tensor.bytes for tensor in case.having("input", "weight"))
    # The reference has them in float64, and about three intermediates.
    reference = float64_bytes * (case.elements("input", "weight") + 3 * case.largest_intermediate)
    outputs = bytes_for_an_output_element * case.elements("output")
    return inputs + reference + outputs


def judge_budget(case: Trace) -> list[float]:
    largest_tensor = max(tensor.elements for tensor in case.tensors)
    return [judge_bytes(case) / JUDGE_BYTES, largest_tensor / limits.ELEMENTS]


def emulation_budget(case: Trace) -> list[float]:
    return [
        case.elements() / limits.EMULATED_ELEMENTS,
        case.flops / limits.EMULATED_FLOPS,
        case.largest_intermediate / EMULATED_INTERMEDIATE_ELEMENTS,
    ]


def small_budget(case: Trace) -> list[float]:
    return [
        case.elements("input", "output") / SMALL_ELEMENTS,
        case.elements("weight") / SMALL_ELEMENTS,
        case.flops / SMALL_FLOPS,
        case.largest_intermediate / SMALL_INTERMEDIATE_ELEMENTS,
    ]


def spread(items: list[Trace], count: int) -> list[Trace]:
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
    for firm_too, least in ((False, 4), (True, 4), (True, 2)):
        smaller = shrinker.shrink(case, budget, firm_too, least)
        if not excess(budget, smaller):
            break
    return smaller


def trace_workloads(source: Source, notes: list[str]) -> list[Trace]:
    """From the smallest to the largest."""
    distinct = {repr(sizes): sizes for sizes in source.workloads}
    workloads = [trace(source, sizes) for sizes in distinct.values()]
    workloads.sort(key=lambda case: (case.bytes, case.flops))

    if any(case.form != workloads[0].form for case in workloads):
        raise Refusal("its workloads differ in the number, types or ranks of their tensors")
    # Shrinking a whole network takes long, and would be in vain.
    check_count([tensor for tensor in workloads[0].tensors if not tensor.buffer])

    if len(workloads) > MAX_WORKLOADS:
        notes.append(
            f"{MAX_WORKLOADS} of its {len(workloads)} workloads are kept, from the smallest to the "
            "largest."
        )
    return spread(workloads, MAX_WORKLOADS)


def own_cases(
    shrinker: Shrinker, workloads: list[Trace], max_bytes: int, notes: list[str]
) -> list[Case]:
    """The workloads that fit, or else the smallest one, shrunk."""

    def budget(case: Trace) -> list[float]:
        share_of_max_bytes = case.bytes / max_bytes if max_bytes else 0
        return [*judge_budget(case), share_of_max_bytes]

    if max_bytes and workloads[-1].bytes > max_bytes:
        bound = f"--max-bytes {max_bytes}"
    else:
        bound = "the judge's memory on a card of 80 GB"

    fitting = [case for case in workloads if not excess(budget, case)]
    if not fitting:
        return [reduced_case(shrinker, workloads[0], budget, bound, notes)]
    if len(workloads) == 1:
        return [Case("full", scored=True, trace=fitting[0])]

    left_out = len(workloads) - len(fitting)
    if left_out:
        notes.append(f"{left_out} of {len(workloads)} workloads are left out to fit {bound}.")

    scored = spread(fitting, MAX_SCORED)
    return [Case(f"workload-{i}", case in scored, case) for i, case in enumerate(fitting, 1)]


def reduced_case(
    shrinker: Shrinker, workload: Trace, budget: Budget, bound: str, notes: list[str]
) -> Case:
    """`bound` names the budget for the user."""
    reduced = shrinker.smaller_batch(workload, budget) or fit(shrinker, workload, budget)
    if excess(budget, reduced):
        raise Refusal(
            f"it cannot be shrunk to fit {bound}: its tensors still have {reduced.bytes} bytes"
        )

    notes.append(f"Shrunk to fit {bound}: {changes(workload, reduced)}.")
    return Case("reduced", scored=True, trace=reduced)


def choose_probe(shrinker: Shrinker, smallest: Trace) -> Trace:
    """Changes the firm sizes only if emulation could not run the case otherwise."""
    probe = shrinker.shrink(smallest, small_budget)
    if not excess(emulation_budget, probe):
        return probe

    probe = shrinker.shrink(smallest, small_budget, firm_too=True)
    probe = fit(shrinker, probe, emulation_budget)
    if excess(emulation_budget, probe):
        raise Refusal(
            "it cannot be shrunk to a small case: "
            f"its tensors still have {probe.elements()} elements"
        )
    return probe


def may_be_case(
    source: Source, smallest: Trace, probe: Trace, emulated: bool, notes: list[str]
) -> bool:
    """A probe that changes firm sizes becomes a case only if emulation needs one."""
    firm = [name for name in smallest.sizes if name in source.firm]
    changed = ", ".join(name for name in firm if probe.sizes[name] != smallest.sizes[name])
    if not changed:
        return True

    if emulated:
        notes.append(f"So that they can be emulated, the small cases change the fixed {changed}.")
    else:
        notes.append(
            f"It has no case for emulation, which would have to change the fixed {changed}."
        )
    return emulated


def add_unscored(cases: list[Case], name: str, extra: Trace) -> None:
    """At the front, unless a case has these sizes already."""
    if all(extra.sizes != case.trace.sizes for case in cases):
        cases.insert(0, Case(name, scored=False, trace=extra))


def neighbours_of(
    probe: Trace, source: Source, shrinker: Shrinker, cases: list[Case]
) -> list[Trace]:
    """The probe with one size doubled, for each size that differs between the cases."""
    neighbours = []
    for name in source.shrinkable:
        values = {case.trace.sizes[name] for case in cases}
        if len(values) == 1:
            continue

        doubled = shrinker.attempt(probe.sizes | {name: 2 * probe.sizes[name]})
        if doubled:
            neighbours.append(doubled)
    return neighbours


def choose_cases(source: Source, max_bytes: int, emulated: bool) -> Cases:
    """A `max_bytes` of 0 sets no limit but the judge's own. Raises Refusal."""
    notes: list[str] = []
    workloads = trace_workloads(source, notes)
    shrinker = Shrinker(source, workloads[0])
    cases = own_cases(shrinker, workloads, max_bytes, notes)

    smallest = cases[0].trace
    probe = choose_probe(shrinker, smallest)
    if may_be_case(source, smallest, probe, emulated, notes):
        add_unscored(cases, "small", probe)
        add_unscored(cases, "odd", shrinker.uneven(probe))

    neighbours = neighbours_of(probe, source, shrinker, cases)
    return Cases(cases, probe, neighbours, notes)
