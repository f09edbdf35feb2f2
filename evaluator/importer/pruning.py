"""Finds which of a file's top-level statements some of its names depend on."""

import ast
from collections.abc import Iterable, Iterator

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
IMPORTS = (ast.Import, ast.ImportFrom)
OWN_SCOPES = (*DEFINITIONS, ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def names_in(node: ast.AST) -> set[str]:
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}


def imported_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def parts_in_scope(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    if not isinstance(node, OWN_SCOPES):
        for child in ast.iter_child_nodes(node):
            yield from parts_in_scope(child)


def local_names(function: ast.FunctionDef) -> set[str]:
    names = {part.arg for part in ast.walk(function.args) if isinstance(part, ast.arg)}

    parts = [part for statement in function.body for part in parts_in_scope(statement)]
    for part in parts:
        if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store):
            names.add(part.id)
    return names.difference(*(part.names for part in parts if isinstance(part, ast.Global)))


def outer_names(node: ast.AST) -> set[str]:
    """The names in it, but for the parameters and variables of its functions."""
    if isinstance(node, ast.Name):
        return {node.id}
    if isinstance(node, ast.Global):
        return set(node.names)

    body = node.body if isinstance(node, ast.FunctionDef) else []
    names = set().union(*map(outer_names, body))
    if isinstance(node, ast.FunctionDef):
        names -= local_names(node)

    others = (child for child in ast.iter_child_nodes(node) if child not in body)
    return names.union(*map(outer_names, others))


def names_set_by(statement: ast.stmt) -> set[str]:
    """Those that it binds, and those whose items or attributes it assigns."""
    names = set()
    for part in parts_in_scope(statement):
        if isinstance(part, DEFINITIONS):
            names.add(part.name)
        elif isinstance(part, ast.alias):
            names.add(imported_name(part))
        elif isinstance(getattr(part, "ctx", None), ast.Store):
            names |= names_in(part)
    return names


def dependencies(statements: list[ast.stmt], roots: Iterable[str]) -> set[str]:
    """`roots`, and all the names that their values may depend on."""
    mentioned_by: dict[str, list[set[str]]] = {}
    for statement in statements:
        mentioned = outer_names(statement)
        for name in names_set_by(statement):
            mentioned_by.setdefault(name, []).append(mentioned)

    needed = set(roots)
    waiting = list(needed)
    while waiting:
        for mentioned in mentioned_by.pop(waiting.pop(), []):
            waiting += mentioned - needed
            needed |= mentioned
    return needed


def only_defines(statement: ast.stmt) -> bool:
    """Whether it matters only through the names that it sets."""
    if isinstance(statement, IMPORTS):
        is_future = getattr(statement, "module", "") == "__future__"
        return not is_future and statement.names[0].name != "*"
    return isinstance(statement, (*DEFINITIONS, ast.Assign, ast.AnnAssign))


def needed_for(statements: list[ast.stmt], roots: Iterable[str]) -> list[ast.stmt]:
    """Leaves out the definitions, assignments and imports that nothing needs. Changes imports."""
    always_run = [statement for statement in statements if not only_defines(statement)]
    needed = dependencies(statements, set(roots).union(*map(outer_names, always_run)))

    kept = []
    for statement in statements:
        if not only_defines(statement):
            kept.append(statement)
        elif names_set_by(statement) & needed:
            if isinstance(statement, IMPORTS):
                aliases = statement.names
                statement.names = [alias for alias in aliases if imported_name(alias) in needed]
            kept.append(statement)
    return kept


def calls(statement: ast.stmt, functions: set[str]) -> bool:
    called = (part.func for part in ast.walk(statement) if isinstance(part, ast.Call))
    return any(ast.unparse(function) in functions for function in called)


def without_trial_runs(statements: list[ast.stmt], roots: set[str]) -> list[ast.stmt]:
    """Leaves out where a file calls its own `roots` to try them, and what uses the results."""
    needed = dependencies(statements, roots)

    kept = []
    results: set[str] = set()
    for statement in statements:
        names = names_set_by(statement)
        may_go = not isinstance(statement, DEFINITIONS) and not names & needed
        if may_go and (calls(statement, roots) or outer_names(statement) & results):
            results |= names
        else:
            kept.append(statement)
    return kept
