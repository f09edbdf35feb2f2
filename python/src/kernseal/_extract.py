"""Finds the code in a model's reply. Every pattern here takes linear time, whatever the reply."""

import re
import textwrap

from kernseal._python_answer import find_python_answer

_THOUGHT_START = re.compile(r"<(?:think|thinking|reasoning)>", re.IGNORECASE)
_THOUGHT_END = re.compile(r"</(?:think|thinking|reasoning)>", re.IGNORECASE)
_ANSWER_TAG = re.compile(r"</?answer>", re.IGNORECASE)

# A line that opens a fenced block. The group is its fence.
_OPENING = re.compile(r"[ \t]*(`{3,}|~{3,})(?![`~])[^`]*")
_OPENING_AFTER_PROSE = re.compile(r"[^`]*(`{3,})[\w+]*")

_COMMENT_OR_QUOTATION = re.compile(r"#|//|/\*|`")

# A whole submission has a kernel, and an entry point: a plan, or a function `solution`. The other
# entry points are Python's alone, and find_python_answer() knows them.
_KERNEL = re.compile(r"__global__|@triton\.jit")
_ENTRY_POINT = re.compile(r"/\*\s*kernseal\b|\b(?:def|void)\s+solution\s*\(")


def extract_code(reply: str) -> str:
    """The last whole submission in the reply, thoughts aside, or else its likeliest code.

    No reply makes it fail. The result is empty, or ends with one newline.
    """
    text = reply.removeprefix("\ufeff")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    text = _without_thoughts(text)
    text = _ANSWER_TAG.sub("\n", text)

    blocks = _fenced_blocks(text) or [text]
    code = _choose(blocks)

    if not code.strip():
        return ""
    return code.strip("\n").rstrip() + "\n"


def _without_thoughts(text: str) -> str:
    """Tags are not paired: the prompt may have opened a thought, and the last may never end."""
    after_last_thought = _THOUGHT_END.split(text)[-1]
    return _THOUGHT_START.split(after_last_thought, maxsplit=1)[0]


def _fenced_blocks(text: str) -> list[str]:
    """The content of each fenced block that is not blank, without its indentation."""
    blocks: list[list[str]] = []
    open_fence = ""

    for line in text.split("\n"):
        trimmed = line.rstrip()

        if not open_fence:
            opening = _OPENING.fullmatch(trimmed) or _OPENING_AFTER_PROSE.fullmatch(trimmed)
            if opening:
                open_fence = opening[1]
                blocks.append([])
        elif _is_closing_fence(trimmed, open_fence):
            open_fence = ""
        elif _closes_after_code(trimmed, open_fence):
            blocks[-1].append(trimmed.removesuffix(open_fence))
            open_fence = ""
        elif trimmed.lstrip().startswith(open_fence) and _OPENING.fullmatch(trimmed):
            blocks.append([])  # The block before this one was never closed.
        else:
            blocks[-1].append(line)

    contents = [textwrap.dedent("\n".join(lines)) for lines in blocks]
    return [content for content in contents if content.strip()]


def _is_closing_fence(line: str, fence: str) -> bool:
    """A closing fence may be longer than the opening one."""
    content = line.lstrip()
    only_fence_characters = content == fence[0] * len(content)
    return only_fence_characters and content.endswith(fence)


def _closes_after_code(line: str, fence: str) -> bool:
    """A comment may speak of fences, and a line with two of them quotes something."""
    code = line.removesuffix(fence)
    if not fence.startswith("`") or code == line:
        return False
    return code.endswith(("}", ")", ";")) or not _COMMENT_OR_QUOTATION.search(code)


def _choose(blocks: list[str]) -> str:
    """The last whole submission; else the last kernel and entry point; else the longest block."""
    with_kernel = [index for index, block in enumerate(blocks) if _KERNEL.search(block)]
    with_entry_point = [index for index, block in enumerate(blocks) if _ENTRY_POINT.search(block)]
    last_whole = max(set(with_kernel) & set(with_entry_point), default=-1)

    python = find_python_answer(blocks)
    if python and python.entry_point == "run" and with_entry_point:
        python = None  # That name is too common to outrank a plan or a `solution`.

    if python and python.has_kernel and python.last_block >= last_whole:
        return python.code
    if last_whole >= 0:
        return blocks[last_whole]
    if python and not with_entry_point:
        return python.code

    last_of_each = sorted(with_kernel[-1:] + with_entry_point[-1:])
    if last_of_each:
        return "\n\n".join(blocks[index] for index in last_of_each)

    return max(blocks, key=len)
