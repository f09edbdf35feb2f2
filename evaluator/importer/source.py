"""What every format is read into."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

# Values for the numbers of a source that may differ between cases.
Sizes = dict[str, Any]

# Executes the source at some sizes, and gives its top-level names, for support.py to use.
Load = Callable[[Sizes], dict[str, Any]]


@dataclass
class Source:
    """An operation in PyTorch, as a function of its sizes."""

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
    firm: set[str]

    description: str = ""
    notes: list[str] = field(default_factory=list)

    # What a definition declares: the names of the arguments, and the outputs' names and types.
    arguments: list[str] | None = None
    outputs: dict[str, Any] | None = None

    @functools.cached_property
    def load(self) -> Load:
        names: dict[str, Any] = {"__name__": "model"}
        code = compile(self.program, "model.py", "exec")
        exec(code, names)

        load: Load = names["load"]
        return load
