"""Reads a definition of SOL-ExecBench or FlashInfer-Bench, with its workloads."""

import ast
import json
import re
from pathlib import Path
from typing import Any

import torch

from ..problem.data_types import NAME_OF_DTYPE
from .refusal import Refusal, blaming
from .rewriting import program_of
from .source import Sizes, Source

Json = dict[str, Any]

WEIGHT = re.compile(r"(weights?|proj)\d*$")


def workload_file(path: Path) -> Path | None:
    places = [path.with_suffix(".jsonl"), path.with_name("workload.jsonl")]
    for folder in path.resolve().parents:
        if folder.name == "definitions":
            below = path.resolve().relative_to(folder).with_suffix(".jsonl")
            places += [folder.with_name("workloads") / below, folder.with_name("traces") / below]
    return next((place for place in places if place.is_file()), None)


def parse(text: str, file: Path, line: int = 1) -> Json:
    try:
        content = json.loads(text)
    except json.JSONDecodeError as error:
        raise Refusal(
            f"{file.name}:{line + error.lineno - 1}: it is not JSON: {error.msg}"
        ) from None
    if not isinstance(content, dict):
        raise Refusal(f"{file.name}:{line}: it must be a JSON object")
    return content


def read_lines(file: Path) -> list[Json]:
    lines = enumerate(file.read_text(encoding="utf-8-sig").split("\n"), 1)
    return [parse(line, file, number) for number, line in lines if line.strip()]


def read_workloads(path: Path, definition: Json) -> list[Json]:
    file = workload_file(path)
    lines = read_lines(file) if file else []
    name = definition.get("name")
    workloads = [
        line.get("workload", line) for line in lines if line.get("definition", name) == name
    ]
    if not workloads and any(axis["type"] == "var" for axis in definition["axes"].values()):
        raise Refusal(
            "it has no workloads: they belong in workload.jsonl beside it, or under ../workloads"
        )
    return workloads or [{"axes": {}, "inputs": {}}]


def type_of(name: str, tensor: Json) -> Any:
    dtype = getattr(torch, tensor["dtype"], None)
    if dtype not in NAME_OF_DTYPE:
        raise Refusal(f"{name} has the type {tensor['dtype']}, which problems do not have")
    return dtype


def drawn(name: str, tensor: Json) -> str:
    dtype, shape = type_of(name, tensor), f"[{', '.join(map(str, tensor['shape']))}]"
    if not dtype.is_floating_point:
        low, high = {torch.bool: (0, 2), torch.uint8: (0, 256), torch.int8: (-128, 128)}.get(
            dtype, (-1024, 1024)
        )
        return f"torch.randint({low}, {high}, {shape}, dtype={dtype})"
    if WEIGHT.search(name) and len(tensor["shape"]) > 1:
        return f"(torch.randn({shape}) * {tensor['shape'][-1]} ** -0.5).to({dtype})"
    return f"torch.randn({shape}).to({dtype})"


def input_code(name: str, tensor: Json, kinds: set[str]) -> str:
    if "custom" in kinds:
        return f"_custom[{name!r}]"
    if tensor["shape"] is None:
        if kinds != {"scalar"}:
            raise Refusal(f"not every workload gives a value for the scalar {name}")
        cast = (
            "bool"
            if tensor["dtype"] == "bool"
            else "float"
            if "float" in tensor["dtype"]
            else "int"
        )
        return f"{cast}(_sizes[{name!r}])"
    if "safetensors" in kinds and not type_of(name, tensor).is_floating_point:
        raise Refusal(
            f"the integers of {name} come from a safetensors file, and random ones would lack their structure"
        )
    return drawn(name, tensor)


def names_in(text: str) -> set[str]:
    return {node.id for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Name)}


def get_inputs_code(definition: Json, kinds: dict[str, set[str]]) -> str:
    axes = definition["axes"]
    lines = [f"{name} = _sizes[{name!r}]" for name, axis in axes.items() if axis["type"] != "expr"]
    lines += [
        f"{name} = int({axis['expression']})"
        for name, axis in axes.items()
        if axis["type"] == "expr"
    ]
    for constraint in definition.get("constraints") or []:
        if re.fullmatch(r"[\w\s+*/%()<>=!-]+", constraint) and names_in(constraint) <= axes.keys():
            lines.append(f"assert {constraint}, {constraint!r}")
    inputs = {
        name: input_code(name, tensor, kinds[name]) for name, tensor in definition["inputs"].items()
    }
    if any("custom" in kind for kind in kinds.values()):
        numbers = {name: name for name in axes} | {
            name: inputs[name] for name in inputs if kinds[name] == {"scalar"}
        }
        listed = ", ".join(f"{name!r}: {code}" for name, code in numbers.items())
        lines.append(
            f"_custom = {definition['custom_inputs_entrypoint']}({{{listed}}}, torch.device(_device))"
        )
    return "\n    ".join(["def _get_inputs():", *lines, f"return [{', '.join(inputs.values())}]"])


class WithoutAssertions(ast.NodeTransformer):
    """A reference asserts its constant axes, which a small case may have to change."""

    def visit_Assert(self, node: ast.Assert) -> ast.stmt:
        return ast.Pass()


def length(axis: str, value: Any) -> int:
    if isinstance(value, bool) or not isinstance(value, int | float) or value < 0 or value % 1 != 0:
        raise Refusal(f"the axis {axis} is {json.dumps(value)}, but must be a whole number")
    return int(value)


def scalar(name: str, value: Any) -> Any:
    if not isinstance(value, int | float):
        raise Refusal(f"the scalar {name} is {json.dumps(value)}, but must be a number")
    return value


def sizes_of(definition: Json, workload: Json) -> Sizes:
    sizes: Sizes = {}
    for name, axis in definition["axes"].items():
        if axis["type"] != "expr":
            sizes[name] = length(
                name, axis.get("value") if axis["type"] == "const" else workload["axes"].get(name)
            )
    scalars = {
        name: given.get("value")
        for name, given in workload["inputs"].items()
        if given["type"] == "scalar"
    }
    return sizes | {name: scalar(name, value) for name, value in scalars.items()}


def read_definition(path: Path) -> Source:
    with blaming("it is not a valid definition with workloads"):
        definition = parse(path.read_text(encoding="utf-8-sig"), path)
        workloads = read_workloads(path, definition)
        kinds = {
            name: {
                workload["inputs"].get(name, {"type": "random"})["type"] for workload in workloads
            }
            for name in definition["inputs"]
        }
        statements = WithoutAssertions().visit(ast.parse(definition["reference"])).body
        # The function for custom inputs may itself be called get_inputs.
        statements += ast.parse(get_inputs_code(definition, kinds)).body
        notes = ["The definition's tolerance is replaced by a measured one."]
        if stored := [name for name in kinds if "safetensors" in kinds[name]]:
            notes.append(
                f"Drawn at random, and not read from safetensors files: {', '.join(stored)}."
            )
        axes = definition["axes"]
        return Source(
            title=definition.get("name") or path.stem,
            text=definition["reference"],
            program=program_of(statements),
            entry="run",
            workloads=[sizes_of(definition, workload) for workload in workloads],
            shrinkable=[name for name in axes if axes[name]["type"] != "expr"],
            firm={name for name in axes if axes[name]["type"] == "const"},
            description=definition.get("description") or "",
            notes=notes,
            arguments=list(definition["inputs"]),
            outputs={name: type_of(name, tensor) for name, tensor in definition["outputs"].items()},
        )
