"""Carries each statement's place in the user's files, such as layer.py:12, into model.py."""

import ast
from typing import TypeVar

from .refusal import Refusal, summary

Statement = TypeVar("Statement", bound=ast.stmt)


def place_of(statement: ast.stmt) -> str:
    """Empty for a generated statement."""
    return getattr(statement, "place", "")


def instead_of(old: ast.stmt, new: Statement) -> Statement:
    """Gives `new` the place of `old`."""
    vars(new)["place"] = place_of(old)
    return new


def statements_in(tree: ast.AST) -> list[ast.stmt]:
    """Each comes before those nested in it."""
    return [node for node in ast.walk(tree) if isinstance(node, ast.stmt)]


def not_python(place: str, error: SyntaxError) -> Refusal:
    return Refusal(f"{place}: it is not valid Python: {type(error).__name__}: {error.msg}")


def parse_python(text: str, file: str) -> list[ast.stmt]:
    """The top-level statements. They and those within them know their places. Raises Refusal."""
    try:
        module = ast.parse(text, file)
        # Some faults, such as a `return` outside a function, get past the parser.
        compile(text, file, "exec", dont_inherit=True)
    except SyntaxError as error:
        raise not_python(f"{file}:{error.lineno or 1}", error) from None
    except (ValueError, RecursionError, MemoryError) as error:
        raise Refusal(f"{file}: it is not valid Python: {summary(error)}") from None

    for statement in statements_in(module):
        vars(statement)["place"] = f"{file}:{statement.lineno}"
    return module.body


def places_of_lines(module: ast.Module, text: str) -> list[str]:
    """The place of each line of `text`, which is `module` unparsed."""
    places = [""] * text.count("\n")

    pairs = zip(statements_in(module), statements_in(ast.parse(text)), strict=True)
    for original, printed in pairs:
        decorators = getattr(printed, "decorator_list", [])
        first = min(node.lineno for node in [printed, *decorators])
        last = printed.end_lineno or first
        places[first - 1 : last] = [place_of(original)] * (last - first + 1)
    return places
