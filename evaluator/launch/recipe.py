"""A Triton kernel apart from the file that it came from, as Triton's interpreter needs it.

Under emulation the recorder pickles one, and the runner unpickles it. Either may run submitted
code by then, so that gives neither anything new. No other process reads one.

Modules and Triton's functions cannot be pickled, and stand as persistent ids:

    ("module", NAME)              A module that the runner imports.
    ("member", MODULE, NAME)      A function of such a module.
    ("own", INDEX)                One of the recipe's own functions.
"""

from dataclasses import dataclass
from typing import Any


@dataclass
class Function:
    """One `@triton.jit` function of the submission."""

    name: str
    # Without its decorators.
    source: str
    # The globals that it names, as a pickle of their own, since functions may name each other.
    scope: bytes


@dataclass
class Recipe:
    """The first function is the kernel."""

    functions: list[Function]
    # Triton's type of each parameter, such as "*fp32" or "constexpr", or a tuple of such.
    signature: tuple[Any, ...]
    # A pickle of the compile-time arguments, by their position and their indices within a tuple.
    constants: bytes
