"""Reads a definition of SOL-ExecBench or FlashInfer-Bench, with its workloads."""

import ast
import json
import re
from pathlib import Path
from typing import Any

import torch

from ..launch.channel import Json
from ..problem.data_types import NAME_OF_DTYPE
from .refusal import Refusal, blaming
from .rewriting import program_of
from .source import Sizes, Source

# For each input, the ways in which the workloads give it: random, scalar, custom or safetensors.
Kinds = dict[str, set[str]]

WEIGHT_NAME = re.compile(r"(weights?|proj)\d*$")
# Other constraints are prose, or speak of the tensors' values.
ARITHMETIC_CONSTRAINT = re.compile(r"[\w\s+*/%()<>=!-]+")

# For random integers, without the upper end.
NARROW_RANGES = {torch.bool: (0, 2), torch.uint8: (0, 256), torch.int8: (-128, 128)}
WIDE_RANGE = (-1024, 1024)


def workload_file(path: Path) -> Path | None:
    """Beside the definition, or at the same place in a sibling of a folder `definitions`."""
    places = [path.with_suffix(".jsonl"), path.with_name("workload.jsonl")]
    for folder in path.resolve().parents:
        if folder.name == "definitions":
            below = path.resolve().relative_to(folder).with_suffix(".jsonl")
            places.append(folder.with_name("workloads") / below)
            places.append(folder.with_name("traces") / below)

    return next((place for place in places if place.is_file()), None)


def parse(text: str, file: Path, first_line: int = 1) -> Json:
    try:
        content = json.loads(text)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise Refusal(f"{file.name}:{line}: it is not JSON: {error.msg}") from None

    if not isinstance(content, dict):
        raise Refusal(f"{file.name}:{first_line}: it must be a JSON object")
    return content


def read_lines(file: Path) -> list[Json]:
    lines = file.read_text(encoding="utf-8-sig").split("\n")
    return [parse(line, file, number) for number, line in enumerate(lines, 1) if line.strip()]


def read_workloads(path: Path, definition: Json) -> list[Json]:
    """A definition whose axes are all constant needs none, and gets an empty one."""
    file = workload_file(path)
    lines = read_lines(file) if file else []

    # A line is a workload, or a trace that holds one and names its definition.
    name = definition.get("name")
    own_lines = [line for line in lines if line.get("definition", name) == name]
    if own_lines:
        return [line.get("workload", line) for line in own_lines]

    if any(axis["type"] == "var" for axis in definition["axes"].values()):
        raise Refusal(
            "it has no workloads: they belong in workload.jsonl beside it, or under ../workloads"
        )
    return [{"axes": {}, "inputs": {}}]


def kinds_of_inputs(definition: Json, workloads: list[Json]) -> Kinds:
    unmentioned = {"type": "random"}

    kinds = {}
    for name in definition["inputs"]:
        kinds[name] = {workload["inputs"].get(name, unmentioned)["type"] for workload in workloads}
    return kinds


def type_of(name: str, tensor: Json) -> Any:
    dtype = getattr(torch, tensor["dtype"], None)
    if dtype not in NAME_OF_DTYPE:
        raise Refusal(f"{name} has the type {tensor['dtype']}, which problems do not have")
    return dtype


def draw_code(name: str, tensor: Json) -> str:
    dtype = type_of(name, tensor)
    sides = tensor["shape"]
    shape = f"[{', '.join(map(str, sides))}]"

    if not dtype.is_floating_point:
        low, high = NARROW_RANGES.get(dtype, WIDE_RANGE)
        return f"torch.randint({low}, {high}, {shape}, dtype={dtype})"
    if WEIGHT_NAME.search(name) and len(sides) > 1:
        return f"(torch.randn({shape}) * {sides[-1]} ** -0.5).to({dtype})"
    return f"torch.randn({shape}).to({dtype})"


def python_type_of(scalar: Json) -> str:
    if scalar["dtype"] == "bool":
        return "bool"
    return "float" if "float" in scalar["dtype"] else "int"


def input_code(name: str, tensor: Json, kinds: set[str]) -> str:
    """The expression for one input, within `_get_inputs`."""
    if "custom" in kinds:
        return f"_custom[{name!r}]"

    if tensor["shape"] is None:
        if kinds != {"scalar"}:
            raise Refusal(f"not every workload gives a value for the scalar {name}")
        return f"{python_type_of(tensor)}(_sizes[{name!r}])"

    if "safetensors" in kinds and not type_of(name, tensor).is_floating_point:
        raise Refusal(
            f"the integers of {name} come from a safetensors file, and random ones would lack "
            "their structure"
        )
    return draw_code(name, tensor)


def names_in(text: str) -> set[str]:
    return {node.id for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Name)}


def axes_code(definition: Json) -> list[str]:
    """Statements that give each axis its value, and assert the constraints among them."""
    axes = definition["axes"]

    lines = []
    for name, axis in axes.items():
        if axis["type"] != "expr":
            lines.append(f"{name} = _sizes[{name!r}]")
    for name, axis in axes.items():
        if axis["type"] == "expr":
            lines.append(f"{name} = int({axis['expression']})")

    for constraint in definition.get("constraints") or []:
        if ARITHMETIC_CONSTRAINT.fullmatch(constraint) and names_in(constraint) <= axes.keys():
            lines.append(f"assert {constraint}, {constraint!r}")
    return lines


def custom_inputs_code(definition: Json, kinds: Kinds, inputs: dict[str, str]) -> str:
    """The call of the definition's own function, which gets the axes and the scalars."""
    axes = {name: name for name in definition["axes"]}
    scalars = {name: code for name, code in inputs.items() if kinds[name] == {"scalar"}}
    numbers = ", ".join(f"{name!r}: {code}" for name, code in (axes | scalars).items())

    function = definition["custom_inputs_entrypoint"]
    return f"_custom = {function}({{{numbers}}}, torch.device(_device))"


def get_inputs_code(definition: Json, kinds: Kinds) -> str:
    body = axes_code(definition)

    inputs = {}
    for name, tensor in definition["inputs"].items():
        inputs[name] = input_code(name, tensor, kinds[name])
    if any("custom" in kind for kind in kinds.values()):
        body.append(custom_inputs_code(definition, kinds, inputs))
    body.append(f"return [{', '.join(inputs.values())}]")

    # The function for custom inputs may itself be called get_inputs.
    return "\n    ".join(["def _get_inputs():", *body])


class WithoutAssertions(ast.NodeTransformer):
    """A reference asserts its constant axes, which a small case may have to change."""

    def visit_Assert(self, node: ast.Assert) -> ast.stmt:
        return ast.Pass()


def checked_length(axis: str, value: Any) -> int:
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    if not is_number or value < 0 or value % 1 != 0:
        raise Refusal(f"the axis {axis} is {json.dumps(value)}, but must be a whole number")
    return int(value)


def checked_scalar(name: str, value: Any) -> Any:
    if not isinstance(value, int | float):
        raise Refusal(f"the scalar {name} is {json.dumps(value)}, but must be a number")
    return value


def sizes_of(definition: Json, workload: Json) -> Sizes:
    sizes: Sizes = {}
    for name, axis in definition["axes"].items():
        if axis["type"] == "const":
            sizes[name] = checked_length(name, axis.get("value"))
        elif axis["type"] != "expr":
            sizes[name] = checked_length(name, workload["axes"].get(name))

    inputs = workload["inputs"]
    scalars = [name for name, given in inputs.items() if given["type"] == "scalar"]
    for name in scalars:
        sizes[name] = checked_scalar(name, inputs[name].get("value"))
    return sizes


def notes_for(kinds: Kinds) -> list[str]:
    notes = ["The definition's tolerance is replaced by a measured one."]

    stored = [name for name in kinds if "safetensors" in kinds[name]]
    if stored:
        notes.append(f"Drawn at random, and not read from safetensors files: {', '.join(stored)}.")
    return notes


def read_definition(path: Path) -> Source:
    """Raises Refusal, also for a missing key or a value of the wrong type."""
    with blaming("it is not a valid definition with workloads"):
        definition = parse(path.read_text(encoding="utf-8-sig"), path)
        workloads = read_workloads(path, definition)
        kinds = kinds_of_inputs(definition, workloads)

        reference = WithoutAssertions().visit(ast.parse(definition["reference"]))
        get_inputs = ast.parse(get_inputs_code(definition, kinds))

        axes = definition["axes"]
        return Source(
            title=definition.get("name") or path.stem,
            text=definition["reference"],
            program=program_of(reference.body + get_inputs.body),
            entry="run",
            workloads=[sizes_of(definition, workload) for workload in workloads],
            shrinkable=[name for name in axes if axes[name]["type"] != "expr"],
            firm={name for name in axes if axes[name]["type"] == "const"},
            description=definition.get("description") or "",
            notes=notes_for(kinds),
            arguments=list(definition["inputs"]),
            outputs={name: type_of(name, tensor) for name, tensor in definition["outputs"].items()},
        )
