"""What every format is read into."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

# Values for the numbers of a source that may differ between cases.
Sizes = dict[str, Any]


@dataclass
class Source:
    title: str
    # The code that a submitter is shown.
    text: str
    # The pack's model.py. Its `load(sizes)` gives the source's names, for support.py to use.
    program: str
    entry: str
    workloads: list[Sizes]
    # The sizes that may shrink, and among them those that a solution might take for granted.
    shrinkable: list[str]
    firm: set[str]
    description: str = ""
    notes: list[str] = field(default_factory=list)
    # What a definition declares: the names of the arguments, and the names and types of the outputs.
    arguments: list[str] | None = None
    outputs: dict[str, Any] | None = None

    @functools.cached_property
    def load(self) -> Callable[[Sizes], dict[str, Any]]:
        names: dict[str, Any] = {"__name__": "model"}
        exec(compile(self.program, "model.py", "exec"), names)
        load: Callable[[Sizes], dict[str, Any]] = names["load"]
        return load
