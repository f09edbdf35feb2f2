"""Puts together a Python answer that a reply spreads over several fenced blocks.

The answer is the block with the entry point, and the blocks that define the names which it needs.
So a usage example, an abandoned draft and the restated reference are left out: nothing needs them.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from kernseal._python_block import PythonBlock

# The first of these that a reply defines is its entry point. The others may be its helpers.
_ENTRY_POINTS = ("ModelNew", "custom_kernel", "solution", "run")

_MAX_BLOCKS = 64

_KERNEL = re.compile(r"__global__|@(?:\w+\.)?jit\b(?!\.)")
_REGISTERS_OPERATORS = re.compile(r"TORCH_LIBRARY|is_python_module|\btorch\.library\.")
_FUTURE_IMPORT = re.compile(r"^from __future__ import [\w ,]+$\n?", re.MULTILINE)


class PythonAnswer(NamedTuple):
    """One file, made of one or more blocks."""

    code: str
    entry_point: str
    has_kernel: bool
    # The place in the reply of the last block that it uses.
    last_block: int


def find_python_answer(texts: Sequence[str]) -> PythonAnswer | None:
    """The last answer that has a kernel, or else the last. None if no block has an entry point."""
    first = max(len(texts) - _MAX_BLOCKS, 0)
    blocks = {index: PythonBlock(texts[index]) for index in range(first, len(texts))}

    for entry_point in _ENTRY_POINTS:
        drafts = [index for index, block in blocks.items() if entry_point in block.defines]
        if entry_point == "run":
            drafts = [index for index in drafts if _defines_run_with_arguments(blocks[index])]
        if not drafts:
            continue

        reply = _Reply(blocks, entry_point)
        answers = [reply.answer_around(draft) for draft in reversed(drafts)]
        return next((answer for answer in answers if answer.has_kernel), answers[0])

    return None


def _defines_run_with_arguments(block: PythonBlock) -> bool:
    """Without arguments, `run` is a demonstration."""
    return re.search(r"^def run\((?!\))", block.text, re.MULTILINE) is not None


class _Reply:
    """The blocks of a reply, by their places in it, and which of them defines each name."""

    def __init__(self, blocks: dict[int, PythonBlock], entry_point: str) -> None:
        self._blocks = blocks
        self._entry_point = entry_point

        # A later definition is a correction of an earlier one.
        self._definers: dict[str, int] = {}
        self._imports: dict[str, list[str]] = {}
        self._registrar: int | None = None

        for index, block in blocks.items():
            uses_entry_point = entry_point in block.needs or entry_point in block.imports
            is_usage_example = uses_entry_point and not _KERNEL.search(block.text)
            if block.is_cpp or is_usage_example:
                continue

            self._definers |= dict.fromkeys(block.defines, index)
            self._imports |= block.imports
            if _REGISTERS_OPERATORS.search(block.text):
                self._registrar = index

    def answer_around(self, draft: int) -> PythonAnswer:
        """The answer whose entry point is in that block."""
        order = self._with_suppliers(draft, seen=set())
        parts = [self._blocks[index] for index in order]

        texts = [part.text.strip("\n") for part in parts]
        if imports := self._missing_imports(parts):
            texts.insert(0, "\n".join(imports))

        code = texts[0] if len(texts) == 1 else _join(texts)
        return PythonAnswer(code, self._entry_point, bool(_KERNEL.search(code)), max(order))

    def _with_suppliers(self, index: int, seen: set[int]) -> list[int]:
        """The block, after those that it needs. Another draft of the entry point is never one."""
        seen.add(index)
        block = self._blocks[index]

        suppliers = {self._definers[name] for name in block.needs if name in self._definers}

        # An operator that is called through torch.ops has no global name to be found by.
        needs_registrar = "torch.ops." in block.text and not _REGISTERS_OPERATORS.search(block.text)
        if needs_registrar and self._registrar is not None:
            suppliers.add(self._registrar)

        order = []
        for supplier in sorted(suppliers):
            if supplier not in seen and self._entry_point not in self._blocks[supplier].defines:
                order += self._with_suppliers(supplier, seen)
        return [*order, index]

    def _missing_imports(self, parts: list[PythonBlock]) -> list[str]:
        """The import statements of other blocks that `parts` count on."""
        lines = []
        available: set[str] = set()
        for part in parts:
            for name in sorted(part.needs - available):
                lines += self._imports.get(name, [])
            available |= part.imports.keys() | part.defines

        return list(dict.fromkeys(lines))


def _join(texts: list[str]) -> str:
    """Python takes an import from __future__ only at the top of a file."""
    code = "\n\n".join(texts)
    return "".join(_FUTURE_IMPORT.findall(code)) + _FUTURE_IMPORT.sub("", code)
