"""What every format is read into."""

import functools
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

# Values for the numbers of a source that may differ between cases.
Sizes = dict[str, Any]

# Executes the source at some sizes, and gives its top-level names, for support.py to use.
Load = Callable[[Sizes], dict[str, Any]]

PROGRAM_FILE = "model.py"


@dataclass
class Source:
    """An operation in PyTorch, as a function of its sizes.

    The fields are plain JSON values, since a source passes from the reader to the converter.
    """

    title: str
    # The code that a submitter is shown.
    text: str
    # The pack's model.py, which defines `load`.
    program: str
    # The name of the function, class or module that is the operation.
    entry: str

    # The sizes that the source itself gives.
    workloads: list[Sizes]
    # The sizes that may shrink, and among them those that a solution might take for granted.
    shrinkable: list[str]
    firm: list[str]

    description: str = ""
    notes: list[str] = field(default_factory=list)

    # What the format declares: the names of the arguments, and for each output's name the name
    # of its type in PyTorch, such as "bfloat16".
    arguments: list[str] | None = None
    outputs: dict[str, str] | None = None

    # The function that answers define, if that is not the entry's name. Where it takes one tuple,
    # each item's name among the `arguments`, or "" for one that the source does not use.
    answer_name: str = ""
    answer_items: list[str] | None = None

    # For each line of `program`, where the user wrote it.
    places: list[str] = field(default_factory=list)

    @functools.cached_property
    def load(self) -> Load:
        """Executes the program, which only a confined process may do."""
        # A dataclass looks its module up by name, so the name must be that of a real one.
        names: dict[str, Any] = {"__name__": __name__}
        code = compile(self.program, PROGRAM_FILE, "exec")
        exec(code, names)

        load: Load = names["load"]
        return load

    def place(self, line: int) -> str:
        """Where the user wrote a line of `program`, as in layer.py:12. Empty if it is generated."""
        return self.places[line - 1] if 1 <= line <= len(self.places) else ""

    def place_of(self, error: BaseException) -> str:
        """The innermost of the user's lines that led to the error or its causes. May be empty."""
        chain = [error]
        while (cause := chain[-1].__cause__) is not None and cause not in chain:
            chain.append(cause)

        places = [
            self.place(line)
            for each in chain
            for frame, line in traceback.walk_tb(each.__traceback__)
            if frame.f_code.co_filename == PROGRAM_FILE and line
        ]
        return next((place for place in reversed(places) if place), "")
