"""Reads which names a piece of Python defines and needs.

A model's code may be broken, or made to exhaust a parser. So this only scans, in linear time, and
its answers are estimates.
"""

import builtins
import keyword
import re
from collections.abc import Iterator

# A string that is never closed runs to the end of its line, or of the text.
_STRING_OR_COMMENT = re.compile(
    r'''"""(?:\\.|[^\\])*?(?:"""|\\?\Z)|"(?:\\.|[^\\"\n])*"?|#[^\n]*'''
    r"""|'''(?:\\.|[^\\])*?(?:'''|\\?\Z)|'(?:\\.|[^\\'\n])*'?""",
    re.DOTALL,
)
_STRING_PREFIX = re.compile(r'\b[rRfFbBuU]{1,2}""')
_CPP_LINE_END = re.compile(r";[ \t]*$", re.MULTILINE)

_NAME = re.compile(r"(?<![\w.])[A-Za-z_]\w*")
# Neither an attribute, nor the keyword of an argument.
_USED_NAME = re.compile(r"(?<![\w.])[A-Za-z_]\w*\b(?! ?=[^=])")

_DEFINITION = re.compile(r"(?:async def|def|class) (\w+)")
_ASSIGNMENT = re.compile(r"([\w ,()*]+)(?::[^=]+)?=(?!=)")
_IMPORT = re.compile(r"(?:from [\w.]+ )?import (.*)")
_PARAMETER = re.compile(r"[(,*] ?(\w+)")
_OTHER_BINDING = re.compile(
    r"\bfor ([\w ,()]{1,80}?) in\b|\bas (\w+)|\blambda ([\w ,]{1,80})|\b(\w+) ?:="
)

_SCOPE_OPENERS = ("def ", "async def ", "class ")
# An answer may repeat these functions of the reference. They are never called, so need nothing.
_INPUT_MAKER = re.compile(r"def get_(?:init_)?inputs\(")

_ALWAYS_DEFINED = frozenset([*keyword.kwlist, *dir(builtins)])


class PythonBlock:
    """What one fenced block gives to the rest of a file, and what it takes from it.

    Attributes:
        text: The block as it was written.
        is_cpp: Whether it looks like C++ after all.
        defines: Its global functions, classes and variables.
        imports: For each global name that it imports, the statements that do so.
        needs: The names that it uses and never binds.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self.defines: set[str] = set()
        self.imports: dict[str, list[str]] = {}

        code = _STRING_OR_COMMENT.sub(lambda found: "" if found[0][0] == "#" else '""', text)
        code = _STRING_PREFIX.sub('""', code)
        self.is_cpp = "__global__" in code or len(_CPP_LINE_END.findall(code)) > 1

        used: set[str] = set()
        bound: set[str] = set()
        outer_statement = ""
        for indented, statement in _statements(code):
            if not indented:
                outer_statement = statement
            if _INPUT_MAKER.match(outer_statement):
                continue
            is_global = not indented or not outer_statement.startswith(_SCOPE_OPENERS)

            names = _names_bound_by(statement)
            bound |= names | _local_names(statement)

            if not _IMPORT.match(statement):
                used.update(_USED_NAME.findall(statement))
                if is_global:
                    self.defines |= names
            elif not indented:
                for name in names:
                    self.imports.setdefault(name, []).append(statement)

        self.needs = used - bound - _ALWAYS_DEFINED


def _statements(code: str) -> Iterator[tuple[bool, str]]:
    """Whether each statement is indented, and its text on one line, with single spaces."""
    lines: list[str] = []
    depth = 0

    for line in code.replace("\\\n", " ").split("\n"):
        if not line.strip():
            continue

        lines.append(line)
        depth += sum(map(line.count, "([{")) - sum(map(line.count, ")]}"))
        if depth <= 0:
            yield lines[0][0].isspace(), " ".join(" ".join(lines).split())
            lines = []
            depth = 0


def _names_bound_by(statement: str) -> set[str]:
    """The names that a definition, an import or an assignment binds in its own scope."""
    if definition := _DEFINITION.match(statement):
        return {definition[1]}

    if imported := _IMPORT.match(statement):
        items = [item.strip("() ") for item in imported[1].split(",")]
        return {item.rpartition(" as ")[2].partition(".")[0] for item in items}

    assignment = _ASSIGNMENT.match(statement)
    if assignment and assignment[1].count("(") == assignment[1].count(")"):
        return set(_NAME.findall(assignment[1])) - set(keyword.kwlist)
    return set()


def _local_names(statement: str) -> set[str]:
    """Parameters, loop variables and their kin."""
    names = set()
    if statement.startswith(("def ", "async def ")):
        names.update(_PARAMETER.findall(statement))
    for groups in _OTHER_BINDING.findall(statement):
        names.update(_NAME.findall(" ".join(groups)))
    return names
