"""Reads a .py file with `get_inputs`: KernelBench's format, extended to any function or module."""

import ast
import re
from pathlib import Path
from typing import Any

from .literal_arithmetic import value_of
from .pruning import without_trial_runs
from .refusal import Refusal
from .rewriting import is_main_guard, program_of, size_named
from .source import Sizes, Source
from .source_places import instead_of, parse_python
from .user_files import read_python

INPUT_FUNCTIONS = ("get_inputs", "get_init_inputs")
USUAL_ENTRIES = ("Model", "model")

# A smaller literal is more likely an axis, a stride or a count of colours than a size.
LEAST_LITERAL = 16

COUNTING_NAME = re.compile(r"(layers|blocks|depths)$")


def positive_integer(node: ast.expr) -> int | None:
    """The value of arithmetic on literals, if it is a positive integer."""
    try:
        value = value_of(node, {})
    except OverflowError:
        return None
    return value if isinstance(value, int) and value > 0 else None


def is_huge(node: ast.expr) -> bool:
    """Whether it is arithmetic on literals alone, whose value no size could have."""
    if not all(
        isinstance(part, ast.Constant | ast.BinOp | ast.operator) for part in ast.walk(node)
    ):
        return False

    try:
        value_of(node, {})
    except OverflowError:
        return True
    return False


def split(statement: ast.stmt) -> list[ast.stmt]:
    """Gives each name in `height = width = 8` its own assignment, and drops annotations."""
    if isinstance(statement, ast.AnnAssign) and statement.value:
        return [instead_of(statement, ast.Assign([statement.target], statement.value))]
    if isinstance(statement, ast.Assign) and positive_integer(statement.value):
        assignments = [ast.Assign([target], statement.value) for target in statement.targets]
        return [instead_of(statement, assignment) for assignment in assignments]
    return [statement]


def item_targets(target: ast.expr, count: int) -> list[ast.expr]:
    """What each item of a tuple is assigned to. Those of `shape = (8, 8)` are shape_0, shape_1."""
    if isinstance(target, ast.Tuple | ast.List) and len(target.elts) == count:
        return target.elts
    return [ast.Name(f"{ast.unparse(target)}_{i}") for i in range(count)]


class Constants:
    """Makes sizes of the integers that are assigned at the top level, by changing `statements`.

    Only a name's last assignment counts.
    """

    def __init__(self, statements: list[ast.stmt]) -> None:
        self._seen: set[str] = set()
        # In the order of the file.
        self.sizes: Sizes = {}

        for statement in reversed(statements):
            if isinstance(statement, ast.Assign):
                found: Sizes = {}
                statement.value = self._replace(statement.targets[0], statement.value, found)
                self.sizes = found | self.sizes

    def _replace(self, target: ast.expr, value: ast.expr, found: Sizes) -> ast.expr:
        """Gives what to assign in place of `value`, and adds the sizes in it to `found`."""
        if isinstance(value, ast.Tuple | ast.List):
            pairs = zip(item_targets(target, len(value.elts)), value.elts, strict=True)
            value.elts = [self._replace(part, item, found) for part, item in pairs]
            return value

        # In `widths = [1024] * 16` the width is a size, and the count of layers is not.
        if isinstance(value, ast.BinOp) and isinstance(value.left, ast.Tuple | ast.List):
            value.left = self._replace(target, value.left, found)
            return value

        if not isinstance(target, ast.Name) or not target.id.isidentifier():
            return value
        if target.id in self._seen:
            return value
        self._seen.add(target.id)

        number = positive_integer(value)
        if number is None:
            return value
        found[target.id] = number
        return size_named(target.id)


def counts_layers(node: ast.Assign) -> bool:
    """As `num_layers = [6, 12, 48, 32]` does, whose 32 is not a width that is also 32."""
    if not isinstance(node.value, ast.List | ast.Tuple):
        return False

    numbers = [item.value for item in node.value.elts if isinstance(item, ast.Constant)]
    has_small_number = any(type(number) is int and number < LEAST_LITERAL for number in numbers)
    return has_small_number and bool(COUNTING_NAME.search(ast.unparse(node.targets[0])))


class Literals(ast.NodeTransformer):
    """Makes one size of all the large literals of one value, in whatever it visits."""

    def __init__(self) -> None:
        self.sizes: Sizes = {}

    def visit(self, node: ast.AST, stem: str = "size") -> Any:
        if isinstance(node, ast.pattern) or (isinstance(node, ast.expr) and is_huge(node)):
            return node

        # A parameter's default is named after it, since an equal literal may count layers.
        if isinstance(node, ast.arguments) and node.defaults:
            parameters = [*node.posonlyargs, *node.args][-len(node.defaults) :]
            pairs = zip(parameters, node.defaults, strict=True)
            node.defaults = [self.visit(default, parameter.arg) for parameter, default in pairs]
            return node

        if isinstance(node, ast.Assign) and counts_layers(node):
            return node

        number = positive_integer(node) if isinstance(node, ast.expr) else None
        if number is None or number < LEAST_LITERAL:
            return self.generic_visit(node)

        name = f"{stem}_{number}"
        self.sizes[name] = number
        return size_named(name)


def replace_literals(statements: list[ast.stmt]) -> tuple[Sizes, Sizes]:
    """Gives the sizes that it made in the inputs, and those that it made in the model."""
    of_inputs = Literals()
    of_model = Literals()

    for statement in statements:
        if isinstance(statement, ast.FunctionDef) and statement.name in INPUT_FUNCTIONS:
            of_inputs.visit(statement)
        elif isinstance(statement, ast.Assign) and isinstance(statement.value, ast.Call):
            of_model.visit(statement)
        elif isinstance(statement, ast.ClassDef):
            for method in statement.body:
                if isinstance(method, ast.FunctionDef) and method.name == "__init__":
                    of_model.visit(method)

    return of_inputs.sizes, of_model.sizes


def choose_entry(statements: list[ast.stmt], wanted: str, file: str) -> str:
    """The name of the operation: `wanted` if it is given, else a usual one, else the only one."""
    defined = [node.name for node in statements if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    if "get_inputs" not in defined:
        raise Refusal(
            f"{file}: it does not define get_inputs(), which must return the example inputs"
        )

    assigned = [ast.unparse(node.targets[0]) for node in statements if isinstance(node, ast.Assign)]
    known = defined + assigned
    if wanted:
        if wanted not in known:
            raise Refusal(f"{file}: it does not define {wanted}")
        return wanted

    for name in USUAL_ENTRIES:
        if name in known:
            return name

    public = [name for name in defined if name not in INPUT_FUNCTIONS and not name.startswith("_")]
    if not public:
        raise Refusal(f"{file}: it has no function or module")
    if len(public) > 1:
        raise Refusal(f"{file}: choose one of {', '.join(public)} with --entry")
    return public[0]


def read_python_file(path: Path, entry: str) -> Source:
    """`entry` may be empty. The file is not executed. Raises Refusal."""
    text = read_python(path)

    statements = []
    for statement in parse_python(text, path.name):
        if not is_main_guard(statement):
            statements += split(statement)

    entry = choose_entry(statements, entry, path.name)
    statements = without_trial_runs(statements, {entry, *INPUT_FUNCTIONS})

    constants = Constants(statements)
    input_sizes, model_sizes = replace_literals(statements)
    sizes = constants.sizes | input_sizes | model_sizes

    program = program_of(statements)
    words = path.stem.replace("_", " ").split()
    return Source(
        title=" ".join(words),
        text=text,
        program=program.text,
        entry=entry,
        workloads=[sizes],
        shrinkable=list(sizes),
        firm=list(model_sizes),
        notes=program.notes,
        places=program.places,
    )
