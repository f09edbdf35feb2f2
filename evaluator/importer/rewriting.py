"""Turns a source into a model.py that runs at any sizes, on any device, and inside a CUDA graph."""

import ast
import re

HEADER = '"""The imported source, as a function of its sizes."""'
LOAD = """
def load(_sizes):
    import torch
    _device = torch.get_default_device().type
    return locals()
"""
CONSTANT = '''
def _constant(value, **options):
    """torch.tensor without the copy from the host, which a CUDA graph cannot hold."""
    if isinstance(value, (bool, int, float)):
        return torch.full((), value, **options)
    if isinstance(value, (list, tuple)) and 0 < len(value) <= 64:
        return torch.stack([_constant(item, **options) for item in value])
    return torch.tensor(value, **options)
'''


def expression(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


def size_named(name: str) -> ast.expr:
    return expression(f"_sizes[{name!r}]")


class Portable(ast.NodeTransformer):
    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        named = isinstance(node.value, str) and re.fullmatch(r"cpu|cuda(:\d+)?", node.value)
        return expression("_device") if named else node

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        return node

    def visit_Global(self, node: ast.Global) -> ast.stmt:
        return ast.Nonlocal(node.names)

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        function = ast.unparse(node.func)
        if isinstance(node.func, ast.Attribute) and node.func.attr == "cuda":
            return node.func.value
        # A fixed seed would give every turn the same inputs.
        if re.fullmatch(r"torch(\.cuda|\.random)?\.manual_seed(_all)?", function):
            return ast.Constant(None)
        if function == "torch.tensor" and len(node.args) == 1:
            node.func = expression("_constant")
        return node


def is_for_the_top(node: ast.stmt) -> bool:
    return isinstance(node, ast.ImportFrom) and (
        node.module == "__future__" or node.names[0].name == "*"
    )


def program_of(statements: list[ast.stmt]) -> str:
    """Even the imports go inside `load`: torch.compile looks a global up in the first module of that name it saw."""
    top = list(filter(is_for_the_top, statements))
    scripted = [
        node
        for node in statements
        if isinstance(node, ast.If) and "__name__" in ast.unparse(node.test)
    ]
    body = [Portable().visit(node) for node in statements if node not in top + scripted]
    used = {part.id for node in body for part in ast.walk(node) if isinstance(part, ast.Name)}
    load = ast.parse(LOAD).body[0]
    assert isinstance(load, ast.FunctionDef)
    load.body[-1:-1] = ast.parse(CONSTANT if "_constant" in used else "").body + body
    return (
        ast.unparse(
            ast.fix_missing_locations(ast.Module([*ast.parse(HEADER).body, *top, load], []))
        )
        + "\n"
    )
