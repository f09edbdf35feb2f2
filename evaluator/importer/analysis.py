"""All that is learnt about a source before its first admission."""

from collections.abc import Callable
from dataclasses import dataclass

import torch

from .batches import find_batch, pieces_for
from .cases import Case, choose_cases, trace_workloads
from .choices import choice_notes, find_ties, find_unwritten
from .domain import Domain, find_domain
from .exercising import Exercise, exercise
from .layout import Layout
from .options import Options
from .refusal import Refusal, blaming
from .rehearsal import Filling, Rehearsal
from .runtime import orders, support
from .runtime.selections import Choices
from .screening import Screening, choose_signs, screen
from .source import Source
from .tracing import Trace, seeded_on
from .weights import Weight, learn_weights

# Gets each step as it begins, and the share of the analysis that is done.
Report = Callable[[str, float], None]

PRECISIONS = {torch.float64: "fp64", torch.float32: "fp32", torch.float16: "fp16"}

# A sum of up to so many terms has about the same error in any order.
SHORT_SUM = 64


@dataclass
class Analysis:
    """It is kept from one attempt at admission to the next, so no repair may change it."""

    source: Source
    options: Options
    cases: list[Case]
    layout: Layout
    # By their keys. The module's other tensors stay constants of it.
    weights: dict[str, Weight]
    precision: str

    screening: Screening
    exercise: Exercise
    choices: Choices
    # None if it gets no stress launches.
    domain: Domain | None
    # The keys of the inputs that the source always makes the same, or never reads.
    fixed: set[str]
    # The keys of the tensors whose first side is a batch.
    batch: set[str]
    # The source can run in float64.
    widens: bool
    # Its inputs, such as small whole numbers, are exact in the next lower precision.
    fits_lower_precision: bool
    # The names of the honest variants.
    orders: list[str]

    # For the user: how the problem differs from its source.
    notes: list[str]


def precision_of(case: Trace, options: Options, notes: list[str]) -> str:
    """That of the largest floating-point input, or TF32 where that is allowed in place of fp32."""
    floats = [tensor for tensor in case.having("input", "weight") if tensor.dtype.is_floating_point]
    largest = max(floats, key=lambda tensor: tensor.elements, default=None)

    # PyTorch computes on fp8 operands in bf16 or wider.
    precision = PRECISIONS.get(largest.dtype, "bf16") if largest else "fp32"
    if options.precision != "tf32":
        return precision

    if precision == "fp32" and case.flops > 0:
        return "tf32"
    notes.append(f"It has no product of fp32 matrices to take in TF32, and so stays {precision}.")
    return precision


def orders_for(cases: list[Case], precision: str) -> list[str]:
    if precision == "tf32":
        return [orders.TRUNCATED]

    longest_sum = max(case.trace.longest_sum for case in cases)
    if precision not in ("fp32", "fp64") or longest_sum <= SHORT_SUM:
        return []
    return [orders.SERIAL, orders.BLOCKED] if longest_sum > orders.BLOCK_TERMS else [orders.SERIAL]


def module_notes(source: Source, probe: Trace) -> list[str]:
    """What support.build changes in a module."""
    target = support.build(source.load(probe.sizes), source.entry)
    if not isinstance(target, torch.nn.Module):
        return []

    notes = []
    if "dropout" in source.text.lower():
        notes.append("Dropout is switched off.")

    batch_norm, _ = support.NORMS
    if any(isinstance(module, batch_norm) and module.training for module in target.modules()):
        notes.append(
            "Batch norm uses the statistics of the batch, as in training, and keeps no running "
            "ones."
        )
    return notes


def tensor_notes(layout: Layout, probe: Trace, positive: list[str], fixed: set[str]) -> list[str]:
    def names(keys: set[str]) -> list[str]:
        return [name for key, name in layout.names.items() if key in keys]

    unread = {tensor.key for tensor in layout.having("input") if not tensor.read}
    absent = [leaf.label for leaf in layout.given if getattr(leaf, "role", "") == "absent"]
    lists = {
        "Kept positive, since the output is otherwise not finite": names(set(positive)),
        "The same on every turn, as in the source": names(fixed - unread),
        "Never read by the source": names(unread),
        "Left out, since they hold no values": absent + probe.empty_results,
    }
    return [f"{what}: {', '.join(items)}." for what, items in lists.items() if items]


def fixed_inputs(rehearsal: Rehearsal) -> set[str]:
    inputs = rehearsal.probe.having("input")
    unread = {tensor.key for tensor in inputs if not tensor.read}
    if len(unread) == len(inputs):
        raise Refusal("its output is constant, whatever the inputs")

    fixed = rehearsal.fixed_inputs() | unread
    if len(fixed) == len(inputs):
        raise Refusal(
            "its example inputs are not random: draw them with torch.rand, randn or randint"
        )
    return fixed


def plan_pieces(
    rehearsal: Rehearsal, layout: Layout, cases: list[Case], filling: Filling, room: float
) -> set[str]:
    """Sets the cases' pieces, and gives the batch that they need."""
    is_large = any(pieces_for(case.trace, True, room) > 1 for case in cases)
    batch = find_batch(rehearsal, layout, filling) if is_large else set()

    for case in cases:
        case.pieces = pieces_for(case.trace, bool(batch), room)
    return batch


def analyse(source: Source, options: Options, report: Report) -> Analysis:
    """Raises Refusal."""
    notes: list[str] = []

    report("tracing it at its own sizes", 0.05)
    workloads = trace_workloads(source, notes)
    if not workloads[0].having("input"):
        raise Refusal("none of its example inputs is a tensor with values")

    report("looking for a small size", 0.15)
    chosen = choose_cases(source, workloads, options, notes)
    cases, probe = chosen.cases, chosen.probe
    precision = precision_of(cases[-1].trace, options, notes)

    with blaming("it fails on the CPU at a small size"), seeded_on("cpu"):
        report("running it at a small size", 0.4)
        weights = learn_weights(source, probe)
        traces = [case.trace for case in cases]
        layout = Layout(source, traces, [probe, *chosen.neighbours], weights)

        rehearsal = Rehearsal(source, probe, weights, precision)
        fixed = fixed_inputs(rehearsal)
        find_unwritten(rehearsal)
        base = choose_signs(rehearsal)
        find_ties(rehearsal, Filling(base))

        report("choosing its inputs", 0.5)
        screening = screen(rehearsal, base, fixed)
        fillings = [first for each in screening.profiles.values() if (first := each.get(0))]

        report("removing its operators one by one", 0.75)
        exercised = exercise(source, rehearsal, fillings, fixed | screening.inert)

        report("trying large and small inputs", 0.9)
        domain = find_domain(rehearsal, fillings[0], fixed)

        fits_lower_precision = all(map(rehearsal.fits_lower_precision, fillings))
        batch = plan_pieces(rehearsal, layout, cases, fillings[0], options.room)
        notes += [*source.notes, *module_notes(source, probe), *choice_notes(rehearsal.choices)]

    if fits_lower_precision:
        notes.append("Its inputs are exact in the next lower precision, which therefore passes.")
    if domain is None:
        notes.append("It has no stress launches, since its inputs cannot be changed freely.")
    if not rehearsal.widens:
        notes.append("It insists on its own types, so the reference is not computed in float64.")

    return Analysis(
        source=source,
        options=options,
        cases=cases,
        layout=layout,
        weights=weights,
        precision=precision,
        screening=screening,
        exercise=exercised,
        choices=rehearsal.choices,
        domain=domain,
        fixed=fixed,
        batch=batch,
        widens=rehearsal.widens,
        fits_lower_precision=fits_lower_precision,
        orders=orders_for(cases, precision),
        notes=notes + tensor_notes(layout, probe, screening.positive, fixed),
    )
