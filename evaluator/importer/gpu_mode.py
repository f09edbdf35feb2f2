"""Reads a task of GPU MODE: a folder with task.yml and reference.py."""

import ast
from dataclasses import dataclass
from pathlib import Path

from .refusal import Refusal
from .rewriting import method_called, program_of
from .source import Source
from .source_places import place_of
from .task_arguments import Part, parts_of_argument
from .task_file import REFERENCE_FILE, TaskFile
from .task_modules import REFERENCE, TaskModules
from .task_workloads import read_task_workloads

KERNEL = "ref_kernel"
GENERATOR = "generate_input"
ANSWER = "custom_kernel"

# Takes the items of the kernel's tuple as arguments.
UNPACKED_KERNEL = "call_ref_kernel"


@dataclass
class Operation:
    """How the task's two functions are called."""

    entry: str
    arguments: list[str]
    # Defines the entry, unless that is the kernel itself.
    code: str
    # The list of arguments, made from the generator's result `data`.
    inputs_code: str
    notes: list[str]
    # As Source.answer_items.
    items: list[str] | None = None


def function_named(name: str, statements: list[ast.stmt]) -> ast.FunctionDef:
    for statement in reversed(statements):
        if isinstance(statement, ast.FunctionDef) and statement.name == name:
            return statement
    raise Refusal(f"{REFERENCE_FILE}: it does not define the function {name}")


def keep_numbers_on_device(generate: ast.FunctionDef) -> None:
    """Leaves `scale = x.item()` a tensor without sides, if it is only used in arithmetic.

    The meta device has no values to read.
    """
    parts = list(ast.walk(generate))
    sums = [part for part in parts if isinstance(part, ast.BinOp)]
    operands = {operand for each in sums for operand in (each.left, each.right)}
    reads = [
        part for part in parts if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Load)
    ]
    used_otherwise = {read.id for read in reads if read not in operands}

    for part in parts:
        match part:
            case ast.Assign([ast.Name(name)], ast.Call(ast.Attribute() as method) as call):
                if method_called(call) == "item" and name not in used_otherwise:
                    method.attr = "squeeze"


def unpacked_operation(parts: list[Part]) -> Operation:
    """A problem may have no input that its output ignores, so those are left out."""
    arguments = [part.name for part in parts if part.is_read]
    items = "".join(f"{part.name if part.is_read else None}, " for part in parts)
    code = f"def {UNPACKED_KERNEL}({', '.join(arguments)}):\n    return {KERNEL}(({items}))"

    taken = [f"data[{index}]" for index, part in enumerate(parts) if part.is_read]
    unread = [part.name for part in parts if not part.is_read]
    notes = [f"Left out, since {KERNEL} does not use them: {', '.join(unread)}."] if unread else []
    return Operation(
        entry=UNPACKED_KERNEL,
        arguments=arguments,
        code=ast.unparse(ast.parse(code)) + "\n",
        inputs_code=f"[{', '.join(taken)}]",
        notes=notes,
        items=[part.name if part.is_read else "" for part in parts],
    )


def operation_of(kernel: ast.FunctionDef, generate: ast.FunctionDef) -> Operation:
    parameters = kernel.args.posonlyargs + kernel.args.args
    if not parameters or len(parameters) - len(kernel.args.defaults) > 1:
        raise Refusal(f"{place_of(kernel)}: {KERNEL} must take one argument, that of {GENERATOR}")

    parts = parts_of_argument(kernel, generate)
    if parts:
        return unpacked_operation(parts)
    return Operation(KERNEL, [parameters[0].arg], code="", inputs_code="[data]", notes=[])


def read_task(path: Path) -> Source:
    """`path` is that of task.yml. Nothing is executed. Raises Refusal."""
    task = TaskFile(path)
    if task.content.get("multi_gpu"):
        raise Refusal(f"{task.place('multi_gpu')}: it needs several GPUs, and a problem has one")

    description = task.content.get("description") or ""
    if not isinstance(description, str):
        raise Refusal(f"{task.place('description')}: the description must be text")

    statements = TaskModules(task).joined({KERNEL, GENERATOR})
    kernel = function_named(KERNEL, statements)
    generate = function_named(GENERATOR, statements)
    keep_numbers_on_device(generate)

    workloads = read_task_workloads(task, generate)
    operation = operation_of(kernel, generate)
    get_inputs = (
        "def _get_inputs():\n"
        f"    data = {GENERATOR}({workloads.arguments})\n"
        f"    return {operation.inputs_code}\n"
    )
    program = program_of(statements + ast.parse(operation.code + get_inputs).body)

    _, reference = task.read_module(REFERENCE)
    shown = [reference.rstrip() + "\n", operation.code]
    tolerance_note = "The task's check_implementation is replaced by a measured tolerance."
    return Source(
        title=" ".join(task.folder.name.removesuffix("_py").replace("_", " ").split()),
        text="\n\n".join(filter(None, shown)),
        program=program.text,
        entry=operation.entry,
        workloads=workloads.sizes,
        shrinkable=workloads.shrinkable,
        firm=[],
        description=description.strip(),
        notes=[tolerance_note, *workloads.notes, *operation.notes, *program.notes],
        arguments=operation.arguments,
        answer_name=ANSWER,
        answer_items=operation.items,
        places=program.places,
    )
