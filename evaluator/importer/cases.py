"""Chooses a problem's cases: the source's own where they fit, and small ones for emulation."""

from dataclasses import dataclass

from ..problem import limits
from .refusal import Refusal
from .shrinking import Limits, Shrinker, excess
from .source import Source
from .tracing import Trace, check_count, trace

MAX_WORKLOADS = limits.CASES - 2
MAX_SCORED = 3
# Of a card of 80 GB.
JUDGE_BYTES = 64e9


@dataclass
class Case:
    name: str
    scored: bool
    trace: Trace


@dataclass
class Cases:
    cases: list[Case]
    # Small enough to run on the CPU. It need not be a case.
    probe: Trace
    # More sizes at which the source runs, which show what each side depends on.
    neighbours: list[Trace]
    notes: list[str]


def judge_limits(case: Trace) -> list[float]:
    # The judge and two runners hold the inputs. The reference has them in float64, and about three intermediates.
    inputs = sum(
        3 * tensor.bytes + 8 * tensor.elements for tensor in case.having("input", "weight")
    )
    memory = inputs + 40 * case.elements("output") + 3 * 8 * case.largest_intermediate
    return [memory / JUDGE_BYTES, max(tensor.elements for tensor in case.tensors) / (2**31 - 1)]


def emulation_limits(case: Trace) -> list[float]:
    return [case.elements() / 2**19, case.flops / 2**26, case.largest_intermediate / 2**22]


def small_limits(case: Trace) -> list[float]:
    data, weights = case.elements("input", "output"), case.elements("weight")
    return [data / 2**14, weights / 2**14, case.flops / 2**24, case.largest_intermediate / 2**17]


def spread(items: list[Trace], count: int) -> list[Trace]:
    """Evenly spaced, with the first and the last."""
    return (
        items
        if len(items) <= count
        else [items[i * (len(items) - 1) // (count - 1)] for i in range(count)]
    )


def changes(before: Trace, after: Trace) -> str:
    changed = [name for name, value in before.sizes.items() if after.sizes[name] != value]
    return ", ".join(f"{name} from {before.sizes[name]} to {after.sizes[name]}" for name in changed)


def fit(shrinker: Shrinker, case: Trace, limits: Limits) -> Trace:
    """Changes the firm sizes only if it must."""
    for firm_too, least in ((False, 4), (True, 4), (True, 2)):
        smaller = shrinker.shrink(case, limits, firm_too, least)
        if not excess(limits, smaller):
            break
    return smaller


def own_cases(
    shrinker: Shrinker, workloads: list[Trace], max_bytes: int, notes: list[str]
) -> list[Case]:
    def limits(case: Trace) -> list[float]:
        return [*judge_limits(case), case.bytes / max_bytes if max_bytes else 0]

    over = max_bytes and workloads[-1].bytes > max_bytes
    bound = f"--max-bytes {max_bytes}" if over else "the judge's memory on a card of 80 GB"
    fitting = [case for case in workloads if not excess(limits, case)]
    if not fitting:
        reduced = shrinker.smaller_batch(workloads[0], limits) or fit(
            shrinker, workloads[0], limits
        )
        if excess(limits, reduced):
            raise Refusal(
                f"it cannot be shrunk to fit {bound}: its tensors still have {reduced.bytes} bytes"
            )
        notes.append(f"Shrunk to fit {bound}: {changes(workloads[0], reduced)}.")
        return [Case("reduced", True, reduced)]
    if len(fitting) < len(workloads):
        notes.append(
            f"{len(workloads) - len(fitting)} of {len(workloads)} workloads are left out to fit {bound}."
        )
    if len(workloads) == 1:
        return [Case("full", True, fitting[0])]
    scored = spread(fitting, MAX_SCORED)
    return [Case(f"workload-{i + 1}", case in scored, case) for i, case in enumerate(fitting)]


def trace_workloads(source: Source, notes: list[str]) -> list[Trace]:
    """From the smallest to the largest."""
    distinct = {repr(sizes): sizes for sizes in source.workloads}.values()
    workloads = sorted(
        (trace(source, sizes) for sizes in distinct), key=lambda case: (case.bytes, case.flops)
    )
    if any(case.form != workloads[0].form for case in workloads):
        raise Refusal("its workloads differ in the number, types or ranks of their tensors")
    # Shrinking a whole network takes long, and would be in vain.
    check_count([tensor for tensor in workloads[0].tensors if not tensor.buffer])
    if len(workloads) > MAX_WORKLOADS:
        notes.append(
            f"{MAX_WORKLOADS} of its {len(workloads)} workloads are kept, from the smallest to the largest."
        )
    return spread(workloads, MAX_WORKLOADS)


def choose_cases(source: Source, max_bytes: int, emulated: bool) -> Cases:
    notes: list[str] = []
    workloads = trace_workloads(source, notes)
    shrinker = Shrinker(source, workloads[0])
    cases = own_cases(shrinker, workloads, max_bytes, notes)
    least = cases[0].trace
    probe = small = shrinker.shrink(least, small_limits)
    if excess(emulation_limits, small):
        probe = fit(shrinker, shrinker.shrink(least, small_limits, firm_too=True), emulation_limits)
        if excess(emulation_limits, probe):
            raise Refusal(
                f"it cannot be shrunk to a small case: its tensors still have {probe.elements()} elements"
            )
        firm = [
            name
            for name in least.sizes
            if name in source.firm and probe.sizes[name] != least.sizes[name]
        ]
        small = probe if emulated or not firm else least
        if firm and emulated:
            notes.append(
                f"So that they can be emulated, the small cases change the fixed {', '.join(firm)}."
            )
        elif firm:
            notes.append(
                f"It has no case for emulation, which would have to change the fixed {', '.join(firm)}."
            )
    for name, extra in (
        ("small", small),
        ("odd", shrinker.uneven(small) if small is probe else small),
    ):
        if all(extra.sizes != case.trace.sizes for case in cases):
            cases.insert(0, Case(name, False, extra))
    varied = [
        name for name in source.shrinkable if len({case.trace.sizes[name] for case in cases}) > 1
    ]
    neighbours = [shrinker.attempt(probe.sizes | {name: 2 * probe.sizes[name]}) for name in varied]
    return Cases(cases, probe, [case for case in neighbours if case], notes)
