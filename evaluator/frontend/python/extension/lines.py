"""Finds the line of a Python file that a line of C++ came from, by comparing their text.

The source may have been put together from several strings, or by an f-string. So the lines around
it count too, and they place a line whose own text has changed.
"""

import re

from ..report import NOWHERE, Location

# How many lines before and after count.
REACH = 30
# A shorter text, such as a brace, says little of where it is from.
TELLING_LENGTH = 12

# An assignment or a call that a string literal begins in, and what may follow its end.
OPENING = re.compile(r"""^(?:[\w.\s]+\+?=|[\w.]+\()?\s*\(?[rfRF]{0,2}(?:\"\"\"|''')""")
CLOSING = re.compile(r"""(?:\"\"\"|''').*$""")


def plain(line: str) -> str:
    """What is the same in a literal's text and in its value."""
    inner = CLOSING.sub("", OPENING.sub("", line))
    return re.sub(r"[\s\\]", "", inner).replace("{{", "{").replace("}}", "}")


def likeness(source: str, python: str) -> float:
    if source == python:
        return min(len(source), TELLING_LENGTH)

    shorter, longer = sorted((source, python.strip("\"',+").removesuffix("n")), key=len)
    return TELLING_LENGTH / 2 if len(shorter) >= TELLING_LENGTH and shorter in longer else 0


def origin(source: str, line: int, python_files: dict[str, str]) -> Location:
    """`line` counts from 1. Gives NOWHERE if no text matches."""
    lines = [plain(each) for each in source.split("\n")]
    index = min(max(line, 1), len(lines)) - 1
    distances = range(max(-REACH, -index), min(REACH + 1, len(lines) - index))

    best_score, best = 0.0, NOWHERE
    for file, text in python_files.items():
        candidates = [plain(each) for each in text.split("\n")]

        for place, candidate in enumerate(candidates):
            # The line's own text outweighs a few neighbours that an escape has shifted.
            score = REACH / 4 * likeness(lines[index], candidate)
            for distance in distances:
                if 0 <= place + distance < len(candidates):
                    alike = likeness(lines[index + distance], candidates[place + distance])
                    score += alike / (1 + abs(distance))

            if score > best_score:
                best_score, best = score, (file, place + 1)
    return best
