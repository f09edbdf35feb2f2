"""Writes a pack's problem.toml."""

import json
from typing import Any

from ..problem import limits
from ..problem.data_types import NAME_OF_DTYPE
from .analysis import Analysis
from .casting import CAST_TYPES
from .distribution import Distribution
from .domain import keys_of
from .layout import Layout
from .numbers import as_expression
from .options import Options
from .repairs import Tuning, multiple_of_order
from .tensor import Tensor

# Keys and their values.
Row = dict[str, Any]

UNIT_OF_PRECISION = {"fp64": "fp64", "fp32": "fp32", "tf32": "tf32", "fp16": "bf16", "bf16": "bf16"}

# The expression for the bytes of more tensors could be too long, so each case then has its count.
MAX_TENSORS_IN_AN_EXPRESSION = 16

# A turn may take as long as a kernel of 1 TFLOP/s would.
FLOPS_PER_MS = 1e9
# The default of `limit_ms`.
DEFAULT_LIMIT_MS = 1000


def assignments(row: Row) -> list[str]:
    """For the values that a pack has, JSON is TOML."""
    return [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in row.items()]


def inline_table(row: Row) -> str:
    return f"{{ {', '.join(assignments(row))} }}"


def table(name: str, row: Row) -> list[str]:
    return ["", f"[{name}]", *assignments(row)]


def array(name: str, rows: list[Row]) -> list[str]:
    """An empty one is left out."""
    if not rows:
        return []

    items = [f"  {inline_table(row)}," for row in rows]
    return [f"{name} = [", *items, "]"]


def bytes_moved(tensor: Tensor) -> int:
    """For each element."""
    return int(tensor.dtype.itemsize) * (2 if role_of(tensor) == "inout" else 1)


def role_of(tensor: Tensor) -> str:
    if tensor.role == "output":
        return "output"
    return "inout" if tensor.is_checked else "input"


def bytes_of(layout: Layout) -> str:
    """An expression for the size of all tensors."""
    if len(layout.tensors) > MAX_TENSORS_IN_AN_EXPRESSION:
        return "1"

    terms = []
    for tensor in layout.tensors:
        factors = [str(bytes_moved(tensor)), *layout.shapes[tensor.key]]
        terms.append(" * ".join(factors))
    return as_expression(" + ".join(terms))


def head(analysis: Analysis) -> Row:
    return {
        "format": 2,
        "title": analysis.source.title,
        "precision": analysis.precision,
        "unit": UNIT_OF_PRECISION[analysis.precision],
        "bytes": bytes_of(analysis.layout),
        "flops": "0",  # Each case has its own count.
        "nominal_counts": True,
        "drawn_cases": 0,
    }


def dimension_rows(analysis: Analysis) -> list[Row]:
    rows = []
    for name, values in analysis.layout.dimensions.items():
        in_cases = values[: len(analysis.cases)]
        rows.append({"name": name, "min": min(in_cases), "max": max(in_cases)})
    return rows


def tensor_rows(analysis: Analysis, tuning: Tuning) -> list[Row]:
    layout = analysis.layout
    inert = tuning.inert | analysis.fixed

    rows = []
    for tensor in layout.tensors:
        row: Row = {
            "name": layout.names[tensor.key],
            "role": role_of(tensor),
            "type": NAME_OF_DTYPE[tensor.dtype],
            "shape": list(map(as_expression, layout.shapes[tensor.key])),
        }

        if tensor.key in analysis.batch:
            row["batch"] = True
        if tensor.key in layout.ranges:
            row["range"] = list(map(as_expression, layout.ranges[tensor.key]))
        if tensor.role == "weight":
            row["weight"] = True
        if tensor.key in inert:
            row["inert"] = True
        rows.append(row)
    return rows


def case_rows(analysis: Analysis) -> list[Row]:
    layout = analysis.layout
    varying = {name: values for name, values in layout.scalars.items() if len(set(values)) > 1}
    numbers = layout.dimensions | varying

    rows = []
    for i, case in enumerate(analysis.cases):
        row: Row = {"name": case.name}
        if case.scored:
            row["scored"] = True
        if case.emulation_only:
            row["emulation_only"] = True

        for name, values in numbers.items():
            row[name] = values[i]
        row["flops"] = float(case.trace.flops)

        if len(layout.tensors) > MAX_TENSORS_IN_AN_EXPRESSION:
            held = [tensor for tensor in case.trace.tensors if tensor.key in layout.names]
            row["bytes"] = float(sum(tensor.elements * bytes_moved(tensor) for tensor in held))
        if case.pieces > 1:
            row["pieces"] = case.pieces
        rows.append(row)
    return rows


def variant_rows(tuning: Tuning) -> list[Row]:
    honest = [
        {"name": name, "honest": True, "multiple": multiple_of_order(name)}
        for name in tuning.orders
    ]
    return honest + [{"name": name} for name in tuning.removals]


def rule_table(analysis: Analysis, tuning: Tuning) -> list[str]:
    row: Row = {"multiple": tuning.multiple}
    if analysis.choices.leaves_anything_open:
        row["choices"] = True
    if analysis.fits_lower_precision:
        row["allow_lower_precision"] = True
    return table("rule", row)


def scalars_table(layout: Layout) -> list[str]:
    if not layout.scalars:
        return []
    return table("scalars", {name: values[0] for name, values in layout.scalars.items()})


def timing_table(analysis: Analysis) -> list[str]:
    most_flops = max(case.trace.flops for case in analysis.cases)
    limit_ms = min(round(most_flops / FLOPS_PER_MS), limits.MOST_TURN_MS)

    if limit_ms <= DEFAULT_LIMIT_MS:
        return []
    return table("timing", {"limit_ms": limit_ms})


def module_table(analysis: Analysis) -> list[str]:
    """How a KernelBench answer is made and called."""
    layout = analysis.layout
    if layout.init is None:
        return []

    state = [f"{layout.names[tensor.key]} = {tensor.label}" for tensor in layout.having("weight")]
    keys = {"init": layout.init, "forward": layout.arguments, "state": state}
    if analysis.options.precision in CAST_TYPES:
        keys["default_type"] = CAST_TYPES[analysis.options.precision]
    return table("module", keys)


def function_table(analysis: Analysis) -> list[str]:
    """How an answer is called, where the source is a function."""
    if analysis.layout.init is not None:
        return []

    name = analysis.source.answer_name or analysis.source.entry
    return table("function", {"name": name, "arguments": analysis.layout.answer_arguments})


def libraries_table(options: Options) -> list[str]:
    keys = {
        "all": options.all_operators,
        "operators": list(options.operators),
        "min_own_share": options.min_own_share,
    }

    given = {key: value for key, value in keys.items() if value}
    return table("libraries", given) if given else []


def profile_tables(analysis: Analysis, tuning: Tuning) -> list[str]:
    lines = []
    for profile, filling in tuning.fillings(analysis).items():
        lines += ["", f"[profiles.{profile}]"]

        for key, distribution in filling.with_weights(analysis.weights).items():
            if row := distribution.keys():
                lines.append(f"{analysis.layout.names[key]} = {inline_table(row)}")
    return lines


def domain_table(analysis: Analysis, tuning: Tuning) -> list[str]:
    if analysis.domain is None:
        return []

    fillings = tuning.fillings(analysis).values()
    profiles = [filling.with_weights(analysis.weights) for filling in fillings]

    lines = ["", "[domain]"]
    for tensor in analysis.domain.inputs:
        drawn = [profile.get(tensor.key, Distribution()) for profile in profiles]
        weight = analysis.weights.get(tensor.key)

        keys = keys_of(analysis.domain, tensor, drawn, by_fan_in=bool(weight and weight.by_fan_in))
        lines.append(f"{analysis.layout.names[tensor.key]} = {inline_table(keys)}")
    return lines


def problem_toml(analysis: Analysis, tuning: Tuning) -> str:
    lines = [*assignments(head(analysis)), ""]
    lines += array("dimensions", dimension_rows(analysis))
    lines += array("tensors", tensor_rows(analysis, tuning))
    lines += array("cases", case_rows(analysis))
    lines += array("variants", variant_rows(tuning))

    lines += scalars_table(analysis.layout)
    lines += rule_table(analysis, tuning)
    lines += timing_table(analysis)
    if analysis.options.compile:
        lines += table("baseline.pytorch", {"compile": True})
    lines += module_table(analysis)
    lines += function_table(analysis)
    lines += libraries_table(analysis.options)
    lines += profile_tables(analysis, tuning)
    lines += domain_table(analysis, tuning)

    return "\n".join(lines) + "\n"
