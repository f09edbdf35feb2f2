"""Joins the reference.py of a GPU MODE task and what it needs of the task's other modules.

Another module becomes a function that returns its names, so that they stay apart from the
reference's own.
"""

import ast

from .pruning import imported_name, names_set_by, needed_for
from .refusal import Refusal
from .rewriting import is_main_guard, must_be_at_top, parts_of
from .source_places import instead_of, parse_python, place_of
from .task_file import TaskFile

REFERENCE = "reference"

# These contexts only change PyTorch's global settings, which are the judge's to choose.
SETTING_CONTEXTS = ("DeterministicContext", "DisableCuDNNTF32")

# The module's statements go before the `return`.
MODULE = """
@_functools.cache
def _module_{module}():
    return _types.SimpleNamespace(**locals())
"""
MODULE_IMPORTS = "import functools as _functools, types as _types"


def statement_like(old: ast.stmt, code: str) -> ast.stmt:
    return instead_of(old, ast.parse(code).body[0])


def idle_context(old: ast.stmt, name: str) -> ast.stmt:
    return statement_like(old, f"from contextlib import nullcontext as {name}")


def drop_annotations(statements: list[ast.stmt]) -> None:
    """A task's functions are annotated with types from task.py, which nothing else needs."""
    for part in parts_of(statements):
        if isinstance(part, ast.arg):
            part.annotation = None
        elif isinstance(part, ast.FunctionDef):
            part.returns = None


class TaskModules(ast.NodeTransformer):
    """Reads a task's modules as they are needed, and replaces the imports among them."""

    def __init__(self, task: TaskFile) -> None:
        self._task = task
        # The names that are taken from each of the other modules.
        self._wanted: dict[str, set[str]] = {}
        # Those that follow a dot in the module being visited.
        self._attributes: set[str] = set()

    def joined(self, roots: set[str]) -> list[ast.stmt]:
        """The statements that the reference's `roots` need. Raises Refusal."""
        reference = self._needed(REFERENCE, roots)

        # Reading one module may show that more is wanted of another.
        bodies: dict[str, list[ast.stmt]] = {}
        served: dict[str, set[str]] = {}
        while served != self._wanted:
            served = {module: set(names) for module, names in self._wanted.items()}
            bodies = {module: self._needed(module, names) for module, names in served.items()}

        statements = ast.parse(MODULE_IMPORTS).body if bodies else []
        for module, body in bodies.items():
            (function,) = ast.parse(MODULE.format(module=module)).body
            assert isinstance(function, ast.FunctionDef)
            function.body[:0] = [statement for statement in body if not must_be_at_top(statement)]
            statements += [*filter(must_be_at_top, body), function]
        return statements + reference

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        if node.name in SETTING_CONTEXTS:
            return idle_context(node, node.name)
        return self.generic_visit(node)

    def visit_Import(self, node: ast.Import) -> list[ast.stmt]:
        statements = []
        for alias in node.names:
            if self._task.has_module(alias.name):
                used = self._attributes & self._names_of(alias.name)
                code = f"{imported_name(alias)} = {self._module_code(node, alias.name, used)}"
                statements.append(statement_like(node, code))
            else:
                statements.append(instead_of(node, ast.Import([alias])))
        return statements

    def visit_ImportFrom(self, node: ast.ImportFrom) -> list[ast.stmt]:
        module = node.module or ""
        if not self._task.has_module(module):
            return [node]

        statements = []
        for alias in node.names:
            if alias.name in SETTING_CONTEXTS:
                statements.append(idle_context(node, imported_name(alias)))
            elif alias.name in self._names_of(module):
                value = f"{self._module_code(node, module, {alias.name})}.{alias.name}"
                statements.append(statement_like(node, f"{imported_name(alias)} = {value}"))
            else:
                raise Refusal(f"{place_of(node)}: {module}.py does not define {alias.name}")
        return statements

    def _module_code(self, node: ast.stmt, module: str, names: set[str]) -> str:
        if module == REFERENCE:
            raise Refusal(f"{place_of(node)}: it imports the reference, which imports it")

        self._wanted.setdefault(module, set()).update(names)
        return f"_module_{module}()"

    def _parsed(self, module: str) -> list[ast.stmt]:
        file, text = self._task.read_module(module)
        return [statement for statement in parse_python(text, file) if not is_main_guard(statement)]

    def _names_of(self, module: str) -> set[str]:
        return set().union(*map(names_set_by, self._parsed(module)))

    def _spell_out_star(self, statement: ast.ImportFrom) -> None:
        module = statement.module or ""
        if statement.names[0].name == "*" and self._task.has_module(module):
            public = sorted(name for name in self._names_of(module) if name[0].isalpha())
            statement.names = [ast.alias(name) for name in public] or [ast.alias("_")]

    def _needed(self, module: str, names: set[str]) -> list[ast.stmt]:
        statements = self._parsed(module)
        drop_annotations(statements)
        for statement in statements:
            if isinstance(statement, ast.ImportFrom):
                self._spell_out_star(statement)

        kept = needed_for(statements, names)
        self._attributes = {part.attr for part in parts_of(kept) if isinstance(part, ast.Attribute)}

        tree = ast.Module(kept, type_ignores=[])
        self.visit(tree)
        return tree.body
