"""Computes a source's arithmetic on numbers, without executing it and in bounded time."""

import ast
import operator
from collections.abc import Callable, Mapping
from typing import Any

# No size is this large.
LIMIT = 1 << 63
MAX_EXPONENT = 63

OPERATORS: dict[type[ast.operator], Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
}


def bounded(value: Any) -> float | None:
    if type(value) not in (int, float):
        return None
    if not abs(value) < LIMIT:
        raise OverflowError
    number: float = value
    return number


def value_of(node: ast.expr, names: Mapping[str, Any]) -> float | None:
    """None unless it is arithmetic on literals and `names`. Raises OverflowError past LIMIT."""
    if isinstance(node, ast.Constant):
        return bounded(node.value)
    if isinstance(node, ast.Name):
        return bounded(names.get(node.id))
    if not isinstance(node, ast.BinOp) or type(node.op) not in OPERATORS:
        return None

    left = value_of(node.left, names)
    right = value_of(node.right, names)
    if left is None or right is None:
        return None
    if isinstance(node.op, ast.Pow | ast.LShift) and right > MAX_EXPONENT:
        raise OverflowError

    try:
        return bounded(OPERATORS[type(node.op)](left, right))
    except (ZeroDivisionError, TypeError, ValueError):
        return None
