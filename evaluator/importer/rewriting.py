"""Turns a source into a model.py that runs at any sizes, on any device, and in a CUDA graph."""

import ast
import re

DEVICE_NAME = re.compile(r"cpu|cuda(:\d+)?")
SEEDING_FUNCTION = re.compile(r"torch(\.cuda|\.random)?\.manual_seed(_all)?")

HEADER = '"""The imported source, as a function of its sizes."""'

# The source's statements go before the `return`.
LOAD = """
def load(_sizes):
    import torch
    _device = torch.get_default_device().type
    return locals()
"""

# Goes before them, if they use it.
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
    """The expression that reads one of the sizes within `load`."""
    return expression(f"_sizes[{name!r}]")


class Portable(ast.NodeTransformer):
    """Makes a top-level statement fit to run within `load`, on the judge's device."""

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        names_device = isinstance(node.value, str) and DEVICE_NAME.fullmatch(node.value)
        return expression("_device") if names_device else node

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        """A test such as `x.device.type == "cuda"` must keep its meaning."""
        return node

    def visit_Global(self, node: ast.Global) -> ast.stmt:
        """The source's globals are locals of `load`."""
        return ast.Nonlocal(node.names)

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node.func, ast.Attribute) and node.func.attr == "cuda":
            return node.func.value

        # A fixed seed would give every turn the same inputs.
        function = ast.unparse(node.func)
        if SEEDING_FUNCTION.fullmatch(function):
            return ast.Constant(None)

        if function == "torch.tensor" and len(node.args) == 1:
            node.func = expression("_constant")
        return node


def must_be_at_top(node: ast.stmt) -> bool:
    """Python allows these two kinds of import nowhere else."""
    if not isinstance(node, ast.ImportFrom):
        return False
    return node.module == "__future__" or node.names[0].name == "*"


def is_main_guard(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and "__name__" in ast.unparse(node.test)


def uses_name(statements: list[ast.stmt], name: str) -> bool:
    parts = (part for statement in statements for part in ast.walk(statement))
    return any(isinstance(part, ast.Name) and part.id == name for part in parts)


def program_of(statements: list[ast.stmt]) -> str:
    """The text of model.py. The statements are changed.

    Even the imports go inside `load`: torch.compile looks a global up in the first module of that
    name that it saw.
    """
    top = []
    body = []
    for statement in statements:
        if must_be_at_top(statement):
            top.append(statement)
        elif not is_main_guard(statement):
            body.append(Portable().visit(statement))

    if uses_name(body, "_constant"):
        body = ast.parse(CONSTANT).body + body

    (load,) = ast.parse(LOAD).body
    assert isinstance(load, ast.FunctionDef)
    *start, return_statement = load.body
    load.body = [*start, *body, return_statement]

    module = ast.Module([*ast.parse(HEADER).body, *top, load], type_ignores=[])
    return ast.unparse(ast.fix_missing_locations(module)) + "\n"
