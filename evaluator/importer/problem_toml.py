"""Writes a pack's problem.toml."""

import json
from typing import Any

from ..problem.data_types import NAME_OF_DTYPE
from .analysis import Analysis
from .layout import Layout
from .repairs import Tuning

UNITS = {"fp64": "fp64", "fp32": "fp32", "fp16": "bf16", "bf16": "bf16"}
# A turn may take as long as a kernel of 1 TFLOP/s would.
FLOPS_PER_MS = 1e9


def value_of(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def keys(values: dict[str, Any]) -> list[str]:
    return [f"{key} = {value_of(value)}" for key, value in values.items()]


def table(name: str, values: dict[str, Any]) -> list[str]:
    return ["", f"[{name}]", *keys(values)]


def array(name: str, rows: list[dict[str, Any]]) -> list[str]:
    return (
        [f"{name} = [", *(f"  {{ {', '.join(keys(row))} }}," for row in rows), "]"] if rows else []
    )


def tensor_rows(analysis: Analysis, tuning: Tuning) -> list[dict[str, Any]]:
    layout = analysis.layout
    rows = []
    for tensor in layout.tensors:
        row: dict[str, Any] = {
            "name": layout.names[tensor.key],
            "role": "output" if tensor.role == "output" else "input",
            "type": NAME_OF_DTYPE[tensor.dtype],
            "shape": layout.shapes[tensor.key],
        }
        more = {
            "range": layout.ranges.get(tensor.key),
            "weight": tensor.role == "weight",
            "inert": tensor.key in tuning.inert | analysis.fixed,
        }
        rows.append(row | {key: value for key, value in more.items() if value})
    return rows


def case_rows(analysis: Analysis) -> list[dict[str, Any]]:
    layout = analysis.layout
    numbers = layout.dimensions | {
        name: values for name, values in layout.scalars.items() if len(set(values)) > 1
    }
    return [
        {"name": case.name}
        | ({"scored": True} if case.scored else {})
        | {name: values[i] for name, values in numbers.items()}
        | {"flops": float(case.trace.flops)}
        for i, case in enumerate(analysis.cases)
    ]


def module_table(layout: Layout) -> list[str]:
    if layout.init is None:
        return []
    state = [f"{layout.names[t.key]} = {t.label}" for t in layout.tensors if t.role == "weight"]
    return table("module", {"init": layout.init, "forward": layout.arguments, "state": state})


def profile_tables(analysis: Analysis, tuning: Tuning) -> list[str]:
    lines = []
    for profile, (variant, *_) in tuning.profiles.items():
        lines += ["", f"[profiles.{profile}]"]
        every = variant.distributions | {
            key: weight.distribution for key, weight in analysis.weights.items()
        }
        for key, distribution in every.items():
            if own := distribution.keys():
                lines.append(f"{analysis.layout.names[key]} = {{ {', '.join(keys(own))} }}")
    return lines


def bytes_of(layout: Layout) -> str:
    return " + ".join(
        " * ".join([str(t.dtype.itemsize), *layout.shapes[t.key]]) for t in layout.tensors
    )


def problem_toml(analysis: Analysis, tuning: Tuning, compiled: bool) -> str:
    layout, count = analysis.layout, len(analysis.cases)
    head = {
        "format": 1,
        "title": analysis.source.title,
        "precision": analysis.precision,
        "unit": UNITS[analysis.precision],
        "bytes": bytes_of(layout),
        "flops": "0",
        "nominal_counts": True,
        "drawn_cases": 0,
    }
    dimensions = [
        {"name": name, "min": min(v[:count]), "max": max(v[:count])}
        for name, v in layout.dimensions.items()
    ]
    limit_ms = min(round(max(case.trace.flops for case in analysis.cases) / FLOPS_PER_MS), 60000)
    lines = [
        *keys(head),
        "",
        *array("dimensions", dimensions),
        *array("tensors", tensor_rows(analysis, tuning)),
        *array("cases", case_rows(analysis)),
        *(
            table("scalars", {name: values[0] for name, values in layout.scalars.items()})
            if layout.scalars
            else []
        ),
        *table("rule", {"multiple": tuning.multiple}),
        *(table("timing", {"limit_ms": limit_ms}) if limit_ms > 1000 else []),
        *(table("baseline.pytorch", {"compile": True}) if compiled else []),
        *module_table(layout),
        *profile_tables(analysis, tuning),
    ]
    return "\n".join(lines) + "\n"
