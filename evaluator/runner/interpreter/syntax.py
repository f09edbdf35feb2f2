"""Mends the interpreter where Python's syntax means something else to Triton's compiler.

The interpreter runs a kernel as plain Python, in which every block of values counts as true. To the
compiler, `and`, `or`, `not`, `min` and `max` work on each element, the index of a loop is a tensor,
and so is each number that is assigned. `assert` does nothing.
"""

import ast
import builtins
import functools
from collections.abc import Callable, Iterator
from typing import Any

import triton.language as tl
from triton.runtime.interpreter import interpreter_semantic


def both(left: Any, evaluate_right: Callable[[], Any]) -> Any:
    """Only a constant spares the right side."""
    if not isinstance(left, tl.tensor):
        return left and evaluate_right()

    right = evaluate_right()
    if isinstance(right, tl.tensor):
        return left & right
    return left if right else right


def either(left: Any, evaluate_right: Callable[[], Any]) -> Any:
    if not isinstance(left, tl.tensor):
        return left or evaluate_right()

    right = evaluate_right()
    if isinstance(right, tl.tensor):
        return left | right
    return right or left


def negated(value: Any) -> Any:
    return value == 0 if isinstance(value, tl.tensor) else not value


def least(*values: Any) -> Any:
    has_tensor = any(isinstance(value, tl.tensor) for value in values)
    return functools.reduce(tl.minimum, values) if has_tensor else builtins.min(*values)


def greatest(*values: Any) -> Any:
    has_tensor = any(isinstance(value, tl.tensor) for value in values)
    return functools.reduce(tl.maximum, values) if has_tensor else builtins.max(*values)


def indices(*bounds: Any, step: Any = None, **_hints: Any) -> Iterator[Any]:
    """Those of `range` or `tl.range`. They have 64 bits if any bound has."""
    if step is not None:
        bounds = (*bounds, step) if len(bounds) > 1 else (0, *bounds, step)

    tensors = [interpreter_semantic.to_tensor(each) for each in bounds]
    is_wide = any(each.dtype.int_bitwidth == 64 for each in tensors)

    for index in range(*(each.handle.data.item() for each in tensors)):
        yield interpreter_semantic.scalar_constant(index, tl.int64 if is_wide else tl.int32)


# What a rewritten function needs in its scope.
SCOPE = {
    "_both": both,
    "_either": either,
    "_negated": negated,
    "_indices": indices,
    "min": least,
    "max": greatest,
}


def call_of(name: str, *arguments: ast.expr) -> ast.expr:
    return ast.Call(ast.Name(name), list(arguments), [])


def deferred(value: ast.expr) -> ast.expr:
    no_parameters = ast.arguments(
        posonlyargs=[], args=[], kwonlyargs=[], kw_defaults=[], defaults=[]
    )
    return ast.Lambda(no_parameters, value)


class Rewriter(ast.NodeTransformer):
    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        self.generic_visit(node)
        name = "_both" if isinstance(node.op, ast.And) else "_either"

        result, *others = node.values
        for other in others:
            result = call_of(name, result, deferred(other))
        return result

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        self.generic_visit(node)
        return call_of("_negated", node.operand) if isinstance(node.op, ast.Not) else node

    def visit_Assert(self, _: ast.Assert) -> ast.stmt:
        return ast.Pass()

    def visit_For(self, node: ast.For) -> ast.stmt:
        self.generic_visit(node)

        # Those of a static range stay constants.
        if (
            isinstance(node.iter, ast.Call)
            and ast.unparse(node.iter.func).split(".")[-1] == "range"
        ):
            node.iter.func = ast.Name("_indices")
        return node

    def visit_Assign(self, node: ast.Assign) -> list[ast.stmt]:
        self.generic_visit(node)
        target = node.targets[0]
        if not isinstance(target, ast.Tuple) or not isinstance(node.value, ast.Tuple):
            return [node]

        # The interpreter makes a tensor only of a number that is assigned by itself.
        names = [each for each in target.elts if isinstance(each, ast.Name)]
        return [node, *(ast.Assign([name], name, lineno=node.lineno) for name in names)]


def rewritten(source: str) -> str:
    return ast.unparse(Rewriter().visit(ast.parse(source))) + "\n"
