"""Reads every command and its arguments from the binary's help."""

import re

from contest import passed
from harness import run

_ARGUMENT = re.compile(
    r"""
    (?P<names>\S+)
    (?:
        [ ](?P<value>(?!REQUIRED)[A-Z_]+\b(?:\[=\w+\])?)
        (?::\{(?P<choices>.*?)\})?
        (?:(?:=|[ ]\[)(?P<default>[^\s\]]+))?  # CLI11's versions write =1 or [1].
    )?
    """,
    re.VERBOSE,
)


def describe(*command):
    """The command and all below it, by their full names such as "kernseal board show"."""
    sections = _sections(passed(run(*command, "--help")).out)
    positionals = [_argument(line) for line in sections.pop("Positionals", [])]
    subcommands = [line.split()[0] for line in sections.pop("Subcommands", [])]

    options = {}
    for lines in sections.values():
        for line in lines:
            spellings = line.split()[0].split(",")
            options |= dict.fromkeys(spellings, _argument(line))

    described = {" ".join(["kernseal", *command]): {"positionals": positionals, "options": options}}
    for subcommand in subcommands:
        described |= describe(*command, subcommand)
    return described


def _sections(text):
    """The first line of each entry, by the heading above it."""
    sections = {}
    for heading, body in re.findall(r"^(\w[\w ]*):\n((?:  .*\n)+)", text, re.MULTILINE):
        sections[heading] = re.findall(r"^  (\S.*)", body, re.MULTILINE)
    return sections


def _argument(line):
    """What a caller must know of an option or a positional. What is false or empty is left out."""
    parts = _ARGUMENT.match(line)
    # The default state folder depends on the user.
    default = None if parts["names"] == "--state" else parts["default"]

    facts = {
        "takes_value": bool(parts["value"]),
        "repeats": " ..." in line,
        "required": " REQUIRED" in line,
        "choices": parts["choices"] and parts["choices"].split(","),
        "default": default,
        "variables": re.findall(r"\(Env:(\w+)\)", line),
        "needs": _options_after("Needs:", line),
        "excludes": _options_after("Excludes:", line),
    }
    return {name: fact for name, fact in facts.items() if fact}


def _options_after(label, line):
    found = re.search(label + r"((?: -\S+)+)", line)
    return sorted(found[1].split()) if found else []
