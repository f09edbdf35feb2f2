"""A problem, as a server describes it."""

from dataclasses import dataclass

from kernseal._prompt import languages_of, render_prompt
from kernseal._source import Language
from kernseal.v1 import problem_pb2


@dataclass(frozen=True, repr=False)
class Problem:
    """What a kernel must compute. It is plain data, and outlives the client that fetched it."""

    # Its tensors, dimensions, public cases and rule.
    proto: problem_pb2.Problem

    @property
    def name(self) -> str:
        """What a submission calls it, such as "softmax"."""
        return self.proto.name

    @property
    def title(self) -> str:
        """One line for people to read."""
        return self.proto.title

    @property
    def starter(self) -> str:
        """A correct, plain submission. It is empty for an imported problem."""
        return self.proto.starter

    @property
    def skeleton(self) -> str:
        """Where there is no starter: a CUDA launcher with the right signature, to fill in."""
        return self.proto.skeleton

    @property
    def languages(self) -> tuple[Language, ...]:
        """Those that a worker in service had the tools for, when this was fetched."""
        return languages_of(self.proto)

    def prompt(self, language: Language = "plan") -> str:
        """All that a model needs to write a submission, in Markdown.

        "plan" and "cuda" ask for a CUDA file. The others ask for a Python file:
        with a `ModelNew` or a function where the problem came from one, and else with `solution`.

        Raises ValueError for an unknown language, and KernsealError for "cuda" if the problem
        declares no launcher. It logs a warning for a language that is not among `languages`.
        """
        return render_prompt(self.proto, language)

    def __repr__(self) -> str:
        return f"Problem({self.name!r})"
