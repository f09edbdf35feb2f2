"""Reads the text of C++, roughly: enough to tell which names and headers it uses."""

import re

COMMENT_OR_LITERAL = re.compile(
    r"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'""", re.DOTALL
)
INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*[<"]([^>"\n]+)[>"]', re.MULTILINE)
WORD = re.compile(r"[A-Za-z_]\w*", re.ASCII)


def bare(text: str) -> str:
    """Without comments, strings and characters."""
    return COMMENT_OR_LITERAL.sub(" ", text)


def included(text: str) -> list[str]:
    return INCLUDE.findall(text)


def words(text: str) -> set[str]:
    return set(WORD.findall(text))
