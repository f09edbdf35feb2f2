"""Turns a source into a model.py that runs at any sizes, on any device, and in a CUDA graph."""

import ast
import re
from dataclasses import dataclass

from .pruning import names_in
from .refusal import Refusal
from .source import PROGRAM_FILE
from .source_places import instead_of, not_python, places_of_lines
from .stand_ins import SCALED_MM_NOTE, STAND_INS

MAX_PROGRAM_BYTES = 1 << 20

DEVICE_NAME = re.compile(r"cpu|cuda(:\d+)?")

# A fixed seed would give every turn the same inputs, and the meta device has no generators.
SEEDING_FUNCTION = re.compile(
    r"torch\.Generator|(.+\.)?manual_seed(_all)?|((np|numpy)\.)?random\.seed"
)
# These need a GPU, or would change how all else in the process computes.
PROCESS_FUNCTION = re.compile(
    r"torch\.(cuda\.(synchronize|empty_cache|set_device)"
    r"|use_deterministic_algorithms|set_float32_matmul_precision|set_default_device)"
)
PROCESS_SETTING = re.compile(r"torch\.backends\..+")

# PyTorch's functions and its methods that work in place. Others may mean a network by `generator`.
TAKES_GENERATOR = re.compile(r"torch\..+|.+[^_]_")
SEQUENCE_FUNCTION = re.compile(r"torch\.(linspace|logspace|arange)")

HEADER = '"""The imported source, as a function of its sizes."""'

# The source's statements go before the `return`.
LOAD = """
def load(_sizes):
    import torch
    _device = torch.get_default_device().type
    return locals()
"""


@dataclass
class Program:
    """The text of model.py, the user's place for each of its lines, and what to tell the user."""

    text: str
    places: list[str]
    notes: list[str]


def expression(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


def size_named(name: str) -> ast.expr:
    """The expression that reads one of the sizes within `load`."""
    return expression(f"_sizes[{name!r}]")


def method_called(node: ast.AST) -> str:
    """The `f` of `x.f()`, and empty for anything else."""
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        return node.func.attr
    return ""


def keep_on_host(node: ast.expr) -> None:
    """For a tensor that Python reads. One such as torch.linspace(0, 1, 8) needs no device."""
    if isinstance(node, ast.Call) and SEQUENCE_FUNCTION.fullmatch(ast.unparse(node.func)):
        node.keywords = [keyword for keyword in node.keywords if keyword.arg != "device"]
        node.keywords.append(ast.keyword("device", ast.Constant("cpu")))


def as_index(part: ast.expr) -> ast.expr:
    items = part.elts if isinstance(part, ast.List) else []
    if items and all(re.fullmatch(r"-?\d+", ast.unparse(item)) for item in items):
        return ast.Call(expression("_constant"), [part], [])
    return part


class Portable(ast.NodeTransformer):
    """Makes a top-level statement fit to run within `load`, on the judge's device."""

    def __init__(self, has_fp4: bool) -> None:
        self._has_fp4 = has_fp4

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        names_device = isinstance(node.value, str) and DEVICE_NAME.fullmatch(node.value)
        return expression("_device") if names_device else node

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.expr:
        """The literal parts of an f-string must stay literals."""
        node.values = [self._unless_literal(part) for part in node.values]
        return node

    def visit_MatchValue(self, node: ast.MatchValue) -> ast.pattern:
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        """A test such as `x.device.type == "cuda"` must keep its meaning."""
        node.left = self._unless_literal(node.left)
        node.comparators = [self._unless_literal(operand) for operand in node.comparators]
        return node

    def visit_Global(self, node: ast.Global) -> ast.stmt:
        """The source's globals are locals of `load`."""
        return instead_of(node, ast.Nonlocal(node.names))

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        if all(PROCESS_SETTING.fullmatch(ast.unparse(target)) for target in node.targets):
            return instead_of(node, ast.Pass())
        return self.generic_visit(node)

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        """PyTorch would upload the list in x[:, [0, 2]], which a CUDA graph cannot hold."""
        self.generic_visit(node)
        if isinstance(node.slice, ast.Tuple):
            node.slice.elts = [as_index(part) for part in node.slice.elts]
        return node

    def visit_ListComp(self, node: ast.ListComp) -> ast.expr:
        self.generic_visit(node)
        if method_called(node.elt) == "item":
            keep_on_host(node.generators[0].iter)
        return node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        function = ast.unparse(node.func)
        if SEEDING_FUNCTION.fullmatch(function) or PROCESS_FUNCTION.fullmatch(function):
            return ast.Constant(None)

        if TAKES_GENERATOR.fullmatch(function):
            node.keywords = [keyword for keyword in node.keywords if keyword.arg != "generator"]
        self.generic_visit(node)

        is_constant = len(node.args) == 1 and (
            function == "torch.tensor"
            or (function == "torch.as_tensor" and not names_in(node.args[0]))
        )
        if is_constant:
            node.func = expression("_constant")
        elif function == "torch._scaled_mm" and self._has_fp4:
            node.func = expression("_scaled_mm")
        elif isinstance(node.func, ast.Attribute):
            return self._method_call(node, node.func)
        return node

    def _method_call(self, node: ast.Call, method: ast.Attribute) -> ast.expr:
        if method.attr == "cpu":
            return method.value
        if method.attr == "cuda":
            # Older constructors, such as torch.LongTensor, ignore the default device.
            moved = ast.Attribute(method.value, "to")
            return ast.Call(moved, [expression("_device")], [])

        if method.attr == "tolist":
            keep_on_host(method.value)
        elif method.attr == "numpy":
            # It may have lost a `.cpu()` just now.
            node.keywords = [ast.keyword("force", ast.Constant(True))]
        return node

    def _unless_literal(self, node: ast.expr) -> ast.expr:
        items = node.elts if isinstance(node, ast.Tuple | ast.List | ast.Set) else [node]
        if all(isinstance(item, ast.Constant) for item in items):
            return node

        changed: ast.expr = self.visit(node)
        return changed


def must_be_at_top(node: ast.stmt) -> bool:
    """Python allows these two kinds of import nowhere else."""
    if not isinstance(node, ast.ImportFrom):
        return False
    return node.module == "__future__" or node.names[0].name == "*"


def is_main_guard(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and "__name__" in ast.unparse(node.test)


def parts_of(statements: list[ast.stmt]) -> list[ast.AST]:
    return [part for statement in statements for part in ast.walk(statement)]


def uses_name(statements: list[ast.stmt], name: str) -> bool:
    return any(isinstance(part, ast.Name) and part.id == name for part in parts_of(statements))


def mentions_fp4(statements: list[ast.stmt]) -> bool:
    attributes = (part for part in parts_of(statements) if isinstance(part, ast.Attribute))
    return any(attribute.attr.startswith("float4_") for attribute in attributes)


def declarations(statements: list[ast.stmt]) -> list[ast.stmt]:
    """A function may create a global, but `nonlocal` needs a name that `load` has."""
    declared = (part.names for part in parts_of(statements) if isinstance(part, ast.Global))
    names = sorted({name for each in declared for name in each})
    return ast.parse("\n".join(f"{name}: object" for name in names)).body


def check(program: Program) -> None:
    if len(program.text.encode(errors="replace")) > MAX_PROGRAM_BYTES:
        raise Refusal(f"its code is larger than {MAX_PROGRAM_BYTES >> 20} MiB")

    try:
        compile(program.text, PROGRAM_FILE, "exec", dont_inherit=True)
    except SyntaxError as error:
        place = program.places[(error.lineno or 1) - 1]
        raise not_python(f"{place or PROGRAM_FILE}, once it is within a function", error) from None


def program_of(statements: list[ast.stmt]) -> Program:
    """The statements are changed. Raises Refusal.

    Even the imports go inside `load`: torch.compile looks a global up in the first module of that
    name that it saw.
    """
    portable = Portable(mentions_fp4(statements))

    top = []
    body = declarations(statements)
    for statement in statements:
        if must_be_at_top(statement):
            top.append(statement)
        elif not is_main_guard(statement):
            body.append(portable.visit(statement))
    top.sort(key=lambda statement: getattr(statement, "module", "") != "__future__")

    called = [name for name in STAND_INS if uses_name(body, name)]
    stand_ins = ast.parse("".join(STAND_INS[name] for name in called)).body

    (load,) = ast.parse(LOAD).body
    assert isinstance(load, ast.FunctionDef)
    *start, return_statement = load.body
    load.body = [*start, *stand_ins, *body, return_statement]

    module = ast.Module([*ast.parse(HEADER).body, *top, load], type_ignores=[])
    text = ast.unparse(ast.fix_missing_locations(module)) + "\n"

    notes = [SCALED_MM_NOTE] if "_scaled_mm" in called else []
    program = Program(text, places_of_lines(module, text), notes)
    check(program)
    return program
