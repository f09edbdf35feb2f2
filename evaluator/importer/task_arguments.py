"""Finds the arguments within the one tuple that the ref_kernel of a GPU MODE task takes."""

import ast
from dataclasses import dataclass

from .pruning import names_in


@dataclass
class Part:
    """An item of the tuple."""

    name: str
    is_read: bool


def steps_of(statements: list[ast.stmt]) -> list[ast.stmt]:
    """The statements in the order in which they run, with those of a `with` in its place."""
    steps: list[ast.stmt] = []
    for statement in statements:
        if isinstance(statement, ast.With):
            steps += [ast.Expr(item.context_expr) for item in statement.items]
            steps += steps_of(statement.body)
        else:
            steps.append(statement)
    return steps


def is_read(name: str, steps: list[ast.stmt]) -> bool:
    """False only if the steps never mention it, or begin by giving it another value."""
    first = next((step for step in steps if name in names_in(step)), None)
    if not isinstance(first, ast.Assign):
        return first is not None

    names = [part for part in ast.walk(first) if isinstance(part, ast.Name)]
    return any(part.id == name and isinstance(part.ctx, ast.Load) for part in names)


def unpacked_names(step: ast.stmt, parameter: str) -> list[str] | None:
    """Those of `a, b, c = data`."""
    match step:
        case ast.Assign([ast.Tuple(items) | ast.List(items)], ast.Name(name)) if name == parameter:
            names = [item.id for item in items if isinstance(item, ast.Name)]
            return names if len(names) == len(items) else None
    return None


def returned_name(generate: ast.FunctionDef, index: int, count: int) -> str:
    """What generate_input calls an item. Empty if it has no name for it."""
    match generate.body[-1]:
        case ast.Return(ast.Tuple(items)) if len(items) == count:
            item = items[index]
            return item.id if isinstance(item, ast.Name) else ""
    return ""


def parts_of_argument(kernel: ast.FunctionDef, generate: ast.FunctionDef) -> list[Part] | None:
    """None unless the kernel's first use of its parameter is to unpack it."""
    parameter = (kernel.args.posonlyargs + kernel.args.args)[0].arg
    steps = steps_of(kernel.body)

    first = next((i for i, step in enumerate(steps) if parameter in names_in(step)), None)
    names = None if first is None else unpacked_names(steps[first], parameter)
    if first is None or not names:
        return None

    later = steps[first + 1 :]
    reads_whole = parameter not in names and is_read(parameter, later)

    parts: list[Part] = []
    for index, name in enumerate(names):
        is_overwritten = name in names[index + 1 :]
        is_part_read = reads_whole or (not is_overwritten and is_read(name, later))

        if name == "_" or is_overwritten:
            name = returned_name(generate, index, len(names))
            if not name or name in names or name in [part.name for part in parts]:
                name = f"{parameter}_{index}"
        parts.append(Part(name, is_part_read))
    return parts
