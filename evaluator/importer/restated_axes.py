"""Ties the numbers that a definition's reference repeats, as in `head_dim = 128`, to its axes.

Otherwise the reference would run at no size but its own, which is too large for the CPU.
"""

import ast

from ..launch.channel import Json
from .python_file import positive_integer
from .rewriting import expression, size_named

# Real ones have a few dozen characters. Expressions that use each other could grow without end.
MAX_CODE_CHARACTERS = 2000


class Substitution(ast.NodeTransformer):
    """Puts code in the place of the names that it has code for."""

    def __init__(self, codes: dict[str, str]) -> None:
        self._codes = codes

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return expression(self._codes.get(node.id, node.id))


def substituted(text: str, codes: dict[str, str]) -> ast.expr:
    result: ast.expr = Substitution(codes).visit(expression(text))
    return result


class RestatedAxes(ast.NodeTransformer):
    """Changes only an assignment that has both the name and the value of an axis that is fixed."""

    def __init__(self, axes: Json) -> None:
        # By the axis: its value as text, and the code that gives it at any sizes.
        self._values: dict[str, str] = {}
        self._codes: dict[str, str] = {}

        for name, axis in axes.items():
            if axis["type"] == "const":
                self._values[name] = str(int(axis["value"]))
                self._codes[name] = ast.unparse(size_named(name))

        for name, axis in axes.items():
            if axis["type"] == "expr":
                self._add_expression(name, axis["expression"])

    def _add_expression(self, name: str, text: str) -> None:
        value = positive_integer(substituted(text, self._values))
        code = ast.unparse(substituted(text, self._codes))

        if value is not None and len(code) <= MAX_CODE_CHARACTERS:
            self._values[name] = str(value)
            self._codes[name] = code

    def visit_Assign(self, node: ast.Assign) -> ast.stmt:
        name = ast.unparse(node.targets[0])
        if len(node.targets) == 1 and ast.unparse(node.value) == self._values.get(name):
            node.value = expression(self._codes[name])
        return node
