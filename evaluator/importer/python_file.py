"""Reads a .py file with `get_inputs`: KernelBench's format, and its extension to any function or module."""

import ast
from pathlib import Path

from .refusal import Refusal, blaming
from .rewriting import program_of, size_named
from .source import Sizes, Source

MAKERS = ("get_inputs", "get_init_inputs")
# A smaller literal is more likely an axis, a stride or a count of colours than a size.
LEAST_LITERAL = 16


def integer(node: ast.expr) -> int | None:
    """The value of arithmetic on literals, if it is a positive integer."""
    if not all(
        isinstance(part, ast.Constant | ast.BinOp | ast.operator) for part in ast.walk(node)
    ):
        return None
    value = eval(ast.unparse(node))
    return value if type(value) is int and value > 0 else None


def split(statement: ast.stmt) -> list[ast.stmt]:
    """Gives each name in `height = width = 8` its own assignment."""
    if isinstance(statement, ast.AnnAssign) and statement.value:
        return [ast.Assign([statement.target], statement.value)]
    if isinstance(statement, ast.Assign) and integer(statement.value):
        return [ast.Assign([target], statement.value) for target in statement.targets]
    return [statement]


class Constants:
    """Makes sizes of the integers that are assigned at the top level. Only a name's last assignment counts."""

    def __init__(self, statements: list[ast.stmt]) -> None:
        self._seen: set[str] = set()
        found: list[Sizes] = []
        for statement in reversed(statements):
            if isinstance(statement, ast.Assign):
                found.insert(0, {})
                statement.value = self._replace(statement.targets[0], statement.value, found[0])
        self.sizes = {name: value for sizes in found for name, value in sizes.items()}

    def _replace(self, target: ast.expr, value: ast.expr, sizes: Sizes) -> ast.expr:
        if isinstance(value, ast.Tuple | ast.List):
            parts: list[ast.expr] = [
                ast.Name(f"{ast.unparse(target)}_{i}") for i in range(len(value.elts))
            ]
            if isinstance(target, ast.Tuple | ast.List) and len(target.elts) == len(parts):
                parts = target.elts
            value.elts = [
                self._replace(part, item, sizes)
                for part, item in zip(parts, value.elts, strict=True)
            ]
        elif (
            isinstance(target, ast.Name)
            and target.id.isidentifier()
            and target.id not in self._seen
        ):
            self._seen.add(target.id)
            if number := integer(value):
                sizes[target.id] = number
                return size_named(target.id)
        return value


class Literals(ast.NodeTransformer):
    """Makes one size of all the large literals of one value."""

    def __init__(self) -> None:
        self.sizes: Sizes = {}

    def visit(self, node: ast.AST) -> ast.AST:
        number = integer(node) if isinstance(node, ast.expr) else None
        if number is None or number < LEAST_LITERAL:
            return self.generic_visit(node)
        self.sizes[f"size_{number}"] = number
        return size_named(f"size_{number}")


def choose_entry(statements: list[ast.stmt], wanted: str) -> str:
    defined = [node for node in statements if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    if "get_inputs" not in (node.name for node in defined):
        raise Refusal("it does not define get_inputs(), which must return the example inputs")
    names = [
        node.name for node in defined if node.name not in MAKERS and not node.name.startswith("_")
    ]
    assigned = [ast.unparse(node.targets[0]) for node in statements if isinstance(node, ast.Assign)]
    if wanted and wanted not in [node.name for node in defined] + assigned:
        raise Refusal(f"it does not define {wanted}")
    if chosen := wanted or next(
        (name for name in ("Model", "model") if name in names + assigned), ""
    ):
        return chosen
    if len(names) != 1:
        raise Refusal(
            f"choose one of {', '.join(names)} with --entry"
            if names
            else "it has no function or module"
        )
    return names[0]


def read_python_file(path: Path, entry: str) -> Source:
    text = path.read_text(encoding="utf-8")
    with blaming("it is not valid Python"):
        statements = [
            part for statement in ast.parse(text, path.name).body for part in split(statement)
        ]
        entry = choose_entry(statements, entry)
        constants = Constants(statements)
        of_inputs, of_model = Literals(), Literals()
        for statement in statements:
            if isinstance(statement, ast.FunctionDef) and statement.name in MAKERS:
                of_inputs.visit(statement)
            elif isinstance(statement, ast.Assign) and isinstance(statement.value, ast.Call):
                of_model.visit(statement)
            elif isinstance(statement, ast.ClassDef):
                for method in statement.body:
                    if isinstance(method, ast.FunctionDef) and method.name == "__init__":
                        of_model.visit(method)
    sizes = constants.sizes | of_inputs.sizes | of_model.sizes
    title = " ".join(path.stem.replace("_", " ").split())
    return Source(
        title, text, program_of(statements), entry, [sizes], list(sizes), set(of_model.sizes)
    )
