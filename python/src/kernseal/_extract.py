"""The code in a model's reply. Every pattern here takes linear time, whatever the reply."""

import re
import textwrap

_THOUGHT_START = re.compile(r"<(?:think|thinking|reasoning)>", re.IGNORECASE)
_THOUGHT_END = re.compile(r"</(?:think|thinking|reasoning)>", re.IGNORECASE)
_ANSWER_TAG = re.compile(r"</?answer>", re.IGNORECASE)
_OPENING = re.compile(r"[ \t]*(`{3,}|~{3,})(?![`~])[^`]*")
_OPENING_AFTER_PROSE = re.compile(r"[^`]*(`{3,})[\w+]*")
_KERNEL = re.compile(r"__global__|@triton\.jit")
_ENTRY = re.compile(r"/\*\s*kernseal\b|\b(?:def|void)\s+solution\s*\(")


def extract_code(reply: str) -> str:
    """The last whole submission in the reply, thoughts aside, or else its likeliest code. It may be empty."""
    text = reply.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    text = _THOUGHT_START.split(_THOUGHT_END.split(text)[-1], maxsplit=1)[0]
    text = _ANSWER_TAG.sub("\n", text)
    code = _choose(_fenced_blocks(text) or [text])
    return code.strip("\n").rstrip() + "\n" if code.strip() else ""


def _fenced_blocks(text: str) -> list[str]:
    blocks: list[list[str]] = []
    fence = ""
    for line in text.split("\n"):
        trimmed = line.rstrip()
        if not fence:
            if opening := _OPENING.fullmatch(trimmed) or _OPENING_AFTER_PROSE.fullmatch(trimmed):
                fence = opening[1]
                blocks.append([])
        elif trimmed.lstrip() == fence[0] * len(trimmed.lstrip()) and trimmed.endswith(fence):
            fence = ""
        elif fence[0] == "`" and trimmed.endswith(("}" + fence, ")" + fence, ";" + fence)):
            blocks[-1].append(trimmed.removesuffix(fence))
            fence = ""
        elif trimmed.lstrip().startswith(fence) and _OPENING.fullmatch(trimmed):
            blocks.append([])  # The block before this one was never closed.
        else:
            blocks[-1].append(line)
    return [block for lines in blocks if (block := textwrap.dedent("\n".join(lines))).strip()]


def _choose(blocks: list[str]) -> str:
    kernels = [i for i, block in enumerate(blocks) if _KERNEL.search(block)]
    entries = [i for i, block in enumerate(blocks) if _ENTRY.search(block)]
    if whole := set(kernels) & set(entries):
        return blocks[max(whole)]
    if parts := sorted(kernels[-1:] + entries[-1:]):
        return "\n\n".join(blocks[i] for i in parts)
    return max(blocks, key=len)
