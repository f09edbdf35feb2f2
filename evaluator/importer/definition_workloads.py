"""Finds and reads the workloads of a definition, and the JSON that both are written in."""

import ast
import contextlib
import json
import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..launch.channel import Json
from .literal_arithmetic import LIMIT, value_of
from .refusal import Refusal, blaming
from .source import Sizes
from .user_files import read_text


@dataclass
class Workload:
    """One line of a workload file, checked against its definition."""

    place: str
    # The axes that are not expressions, and the scalars.
    sizes: Sizes
    # How each input is given: random, scalar, custom or safetensors.
    kinds: dict[str, str]
    # For the inputs of the last kind: the path as it is written, and the tensor's key.
    stored: dict[str, tuple[str, str]]


def workload_file(path: Path) -> Path | None:
    """Beside the definition, or at the same place in a sibling of a folder `definitions`."""
    places = [path.with_suffix(".jsonl"), path.with_name("workload.jsonl")]
    for folder in path.resolve().parents:
        if folder.name == "definitions":
            below = path.resolve().relative_to(folder).with_suffix(".jsonl")
            places.append(folder.with_name("workloads") / below)
            places.append(folder.with_name("traces") / below)

    return next((place for place in places if os.path.lexists(place)), None)


def parse(text: str, file: Path, first_line: int = 1) -> Json:
    try:
        content = json.loads(text)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise Refusal(f"{file.name}:{line}: it is not JSON: {error.msg}") from None
    except (RecursionError, ValueError):
        raise Refusal(f"{file.name}:{first_line}: its JSON is too deep or too long") from None

    if not isinstance(content, dict):
        raise Refusal(f"{file.name}:{first_line}: it must be a JSON object")
    return content


def is_number(value: Any) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    return isinstance(value, int) and abs(value) < LIMIT


def checked_length(axis: str, value: Any, place: str) -> int:
    if not is_number(value) or isinstance(value, bool) or not 0 <= value < LIMIT or value % 1:
        given = json.dumps(value)
        raise Refusal(f"{place}: the axis {axis} is {given}, but must be a whole number")
    return int(value)


def checked_scalar(name: str, value: Any, place: str) -> Any:
    if not is_number(value):
        given = json.dumps(value)
        raise Refusal(f"{place}: the scalar {name} is {given}, but must be a finite number")
    return value


def checked_workload(definition: Json, content: Json, place: str) -> Workload:
    workload = Workload(place, sizes={}, kinds={}, stored={})
    for name, axis in definition["axes"].items():
        if axis["type"] == "const":
            workload.sizes[name] = int(axis["value"])
        elif axis["type"] == "var":
            workload.sizes[name] = checked_length(name, content["axes"].get(name), place)

    # The function for custom inputs also gets the axes that only the workloads have.
    for name, value in content.get("axes", {}).items():
        if name not in definition["axes"] and is_number(value):
            workload.sizes[name] = value

    for name in definition["inputs"]:
        given = content["inputs"].get(name, {"type": "random"})
        kind = workload.kinds[name] = given["type"]
        if kind == "scalar":
            workload.sizes[name] = checked_scalar(name, given.get("value"), place)
        elif kind == "safetensors":
            workload.stored[name] = (str(given["path"]), str(given["tensor_key"]))
        elif kind not in ("random", "custom"):
            raise Refusal(f"{place}: the input {name} has the unknown type {json.dumps(kind)}")
    return workload


def workloads_in(file: Path, definition: Json) -> list[Workload]:
    name = definition.get("name")

    workloads = []
    for number, line in enumerate(read_text(file, ".jsonl").split("\n"), 1):
        if not line.strip():
            continue

        # A line is a workload, or a trace that holds one and names its definition.
        content = parse(line, file, number)
        place = f"{file.name}:{number}"
        if content.get("definition", name) == name:
            with blaming(f"{place}: it is not a valid workload"):
                own = content.get("workload", content)
                workloads.append(checked_workload(definition, own, place))
    return workloads


def read_workloads(path: Path, definition: Json) -> list[Workload]:
    """A definition whose axes are all constant needs none, and gets an empty one."""
    file = workload_file(path)
    workloads = workloads_in(file, definition) if file else []
    if workloads:
        # Every case of a problem has the same numbers.
        common = set.intersection(*(set(workload.sizes) for workload in workloads))
        for workload in workloads:
            workload.sizes = {name: size for name, size in workload.sizes.items() if name in common}
        return workloads

    if any(axis["type"] == "var" for axis in definition["axes"].values()):
        raise Refusal(
            f"{path.name}: it has no workloads: they belong in workload.jsonl beside it, or under "
            "../workloads"
        )
    return [checked_workload(definition, {"axes": {}, "inputs": {}}, path.name)]


def shape_in(workload: Workload, definition: Json, tensor: Json) -> list[int | None]:
    """A side is None if it takes more than arithmetic to compute."""
    lengths = dict(workload.sizes)

    def length_of(text: str) -> int | None:
        with contextlib.suppress(OverflowError):
            value = value_of(ast.parse(text.strip(), mode="eval").body, lengths)
            if value is not None:
                return int(value)
        return None

    for name, axis in definition["axes"].items():
        if axis["type"] == "expr":
            lengths[name] = length_of(axis["expression"])
    return [length_of(str(side)) for side in tensor["shape"]]
