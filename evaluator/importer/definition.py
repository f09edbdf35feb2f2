"""Reads a definition of SOL-ExecBench or FlashInfer-Bench, with its workloads."""

import ast
import json
import keyword
import re
from pathlib import Path

from ..launch.channel import Json
from .definition_workloads import Workload, checked_length, parse, read_workloads, shape_in
from .named_inputs import FP4_TYPE, TYPES, RandomInput, draw_code
from .pruning import names_in, names_set_by
from .refusal import Refusal, blaming
from .restated_axes import RestatedAxes
from .rewriting import expression, program_of
from .source import Source
from .source_places import parse_python
from .stored_inputs import StoredInputs, read_stored_inputs
from .user_files import read_text

ENTRY = "run"
OTHER_TYPE_NAMES = {"float4_e2m1": FP4_TYPE}

# Other constraints are prose, or speak of the tensors' values.
ARITHMETIC_CONSTRAINT = re.compile(r"[\w\s+*/%()<>=!-]+")


class DefinitionFile:
    """A definition whose axes and tensors are checked. Making one raises Refusal."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._text = read_text(path, ".json")
        self.content = parse(self._text, path)

        with blaming(f"{path.name}: it is not a valid definition"):
            for name, axis in self.content["axes"].items():
                self._check_axis(name, axis)
            for group in ("inputs", "outputs"):
                for name, tensor in self.content[group].items():
                    self._check_tensor(group, name, tensor)

    def place(self, *keys: str) -> str:
        """The line of the last key, where each is looked for after the one before."""
        position = 0
        for key in keys:
            found = re.compile(re.escape(json.dumps(key)) + r"\s*:").search(self._text, position)
            position = found.end() if found else position

        line = self._text.count("\n", 0, position) + 1
        return f"{self._path.name}:{line}"

    def _check_axis(self, name: str, axis: Json) -> None:
        place = self.place("axes", name)
        if not name.isidentifier() or keyword.iskeyword(name):
            raise Refusal(f"{place}: the axis {json.dumps(name)} needs a name that Python allows")

        with blaming(f"{place}: the axis {name} is not valid"):
            if axis["type"] == "const":
                checked_length(name, axis.get("value"), place)
            elif axis["type"] == "expr":
                expression(axis["expression"].strip())
            elif axis["type"] != "var":
                raise Refusal(f"{place}: the axis {name} must be const, var or expr")

    def _check_tensor(self, group: str, name: str, tensor: Json) -> None:
        place = self.place(group, name)
        with blaming(f"{place}: the tensor {name} is not valid"):
            dtype = tensor["dtype"] = OTHER_TYPE_NAMES.get(tensor["dtype"], tensor["dtype"])
            if dtype not in TYPES:
                raise Refusal(f"{place}: {name} has the type {dtype}, which problems do not have")

            for side in map(str, tensor["shape"] or []):
                if side not in self.content["axes"] and not side.isdecimal():
                    raise Refusal(f"{place}: {name} has the side {side}, which is not an axis")


def is_square(definition: Json, tensor: Json, workloads: list[Workload]) -> bool:
    sides = tensor["shape"]
    if len(sides) < 2:
        return False

    shapes = (shape_in(workload, definition, tensor) for workload in workloads)
    return sides[-1] == sides[-2] or all(shape[-1] and shape[-1] == shape[-2] for shape in shapes)


def python_type_of(scalar: Json) -> str:
    if scalar["dtype"] == "bool":
        return "bool"
    return "float" if "float" in scalar["dtype"] else "int"


def scalar_code(name: str, scalar: Json, workloads: list[Workload]) -> str:
    for workload in workloads:
        if workload.kinds[name] != "scalar":
            raise Refusal(f"{workload.place}: it gives no value for the scalar {name}")
    return f"{python_type_of(scalar)}(_sizes[{name!r}])"


def is_custom(name: str, workloads: list[Workload]) -> bool:
    return any(workload.kinds[name] == "custom" for workload in workloads)


def input_code(definition: Json, name: str, stored: StoredInputs) -> str:
    """The expression for one input, within `_get_inputs`."""
    tensor = definition["inputs"][name]
    if is_custom(name, stored.workloads):
        return f"_custom[{name!r}]"
    if tensor["shape"] is None:
        return scalar_code(name, tensor, stored.workloads)

    sides = [str(side) for side in tensor["shape"]]
    if name in stored.names:
        return f"_stored({name!r}, [{', '.join(sides)}], torch.{tensor['dtype']})"

    random_input = RandomInput(
        name=name,
        dtype=tensor["dtype"],
        sides=sides,
        description=str(tensor.get("description") or "").lower(),
        is_square=is_square(definition, tensor, stored.workloads),
        operation=str(definition.get("op_type")),
    )
    return draw_code(random_input)


def is_checkable(constraint: str, axes: Json) -> bool:
    if not ARITHMETIC_CONSTRAINT.fullmatch(constraint):
        return False

    try:
        return names_in(expression(constraint.strip())) <= axes.keys()
    except SyntaxError:
        return False


def axes_code(definition: Json) -> list[str]:
    """Statements that give each axis its value, and assert the constraints among them."""
    axes = definition["axes"]

    lines = []
    for name, axis in axes.items():
        if axis["type"] != "expr":
            lines.append(f"{name} = _sizes[{name!r}]")
    for name, axis in axes.items():
        if axis["type"] == "expr":
            lines.append(f"{name} = int({ast.unparse(expression(axis['expression'].strip()))})")

    for constraint in definition.get("constraints") or []:
        if is_checkable(constraint, axes):
            lines.append(f"assert ({constraint}), {constraint!r}")
    return lines


def custom_inputs_code(definition: Json, inputs: dict[str, str], workloads: list[Workload]) -> str:
    """The call of the definition's own function, which gets the axes and the scalars."""
    numbers = {name: f"_sizes[{name!r}]" for name in workloads[0].sizes}
    numbers |= {name: name for name in definition["axes"]}
    for name, code in inputs.items():
        if all(workload.kinds[name] == "scalar" for workload in workloads):
            numbers[name] = code
    items = ", ".join(f"{name!r}: {code}" for name, code in numbers.items())

    function = definition["custom_inputs_entrypoint"]
    return f"_custom = {function}({{{items}}}, torch.device(_device))"


def get_inputs_code(definition: Json, stored: StoredInputs) -> str:
    body = axes_code(definition)

    inputs = {name: input_code(definition, name, stored) for name in definition["inputs"]}
    if any(is_custom(name, stored.workloads) for name in inputs):
        body.append(custom_inputs_code(definition, inputs, stored.workloads))
    body.append(f"return [{', '.join(inputs.values())}]")

    # The function for custom inputs may itself be called get_inputs.
    return "\n    ".join(["def _get_inputs():", *body])


class WithoutAssertions(ast.NodeTransformer):
    """A reference asserts its constant axes, which a small case may have to change."""

    def visit_Assert(self, node: ast.Assert) -> ast.stmt:
        return ast.Pass()


def reference_of(file: DefinitionFile, name: str, workloads: list[Workload]) -> list[ast.stmt]:
    """`name` is the file's. The places count the lines of the reference, not of the JSON."""
    definition = file.content
    statements = parse_python(definition["reference"], f"{name}:reference")

    defined = set().union(*map(names_set_by, statements))
    if ENTRY not in defined:
        raise Refusal(f"{file.place('reference')}: the reference does not define {ENTRY}")

    has_custom = any(is_custom(name, workloads) for name in definition["inputs"])
    if has_custom and definition.get("custom_inputs_entrypoint") not in defined:
        raise Refusal(
            f"{file.place('custom_inputs_entrypoint')}: it has custom inputs, but "
            "custom_inputs_entrypoint names no function of the reference"
        )
    return [WithoutAssertions().visit(statement) for statement in statements]


def notes_for(definition: Json, stored: StoredInputs) -> list[str]:
    notes = ["The definition's tolerance is replaced by a measured one."]

    in_files = {name for workload in stored.workloads for name in workload.stored}
    drawn = [name for name in definition["inputs"] if name in in_files - set(stored.names)]
    if drawn:
        notes.append(f"Drawn at random, and not read from safetensors files: {', '.join(drawn)}.")
    return notes + stored.notes


def read_definition(path: Path) -> Source:
    """Raises Refusal, also for a missing key or a value of the wrong type."""
    file = DefinitionFile(path)
    definition = file.content

    with blaming(f"{path.name}: it is not a valid definition"):
        stored = read_stored_inputs(path, definition, read_workloads(path, definition))
        reference = reference_of(file, path.name, stored.workloads)
        generated = ast.parse(stored.code + get_inputs_code(definition, stored)).body

        restated = RestatedAxes(definition["axes"])
        reference = [restated.visit(statement) for statement in reference]
        program = program_of(reference + generated)

    axes = definition["axes"]
    free = [name for name in axes if axes[name]["type"] != "expr" and name not in stored.pinned]
    return Source(
        title=str(definition.get("name") or path.stem),
        text=definition["reference"],
        program=program.text,
        entry=ENTRY,
        workloads=[workload.sizes for workload in stored.workloads],
        shrinkable=free,
        firm=[name for name in free if axes[name]["type"] == "const"],
        description=str(definition.get("description") or ""),
        notes=notes_for(definition, stored) + program.notes,
        arguments=list(definition["inputs"]),
        outputs={name: tensor["dtype"] for name, tensor in definition["outputs"].items()},
        places=program.places,
    )
