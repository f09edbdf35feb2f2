from dataclasses import dataclass

from kernseal._prompt import render
from kernseal._source import Language
from kernseal.v1 import problem_pb2


@dataclass(frozen=True, repr=False)
class Problem:
    # Its tensors, dimensions, public cases and rule.
    proto: problem_pb2.Problem

    @property
    def name(self) -> str:
        return self.proto.name

    @property
    def title(self) -> str:
        return self.proto.title

    @property
    def starter(self) -> str:
        """A correct, plain submission."""
        return self.proto.starter

    def prompt(self, language: Language = "plan") -> str:
        """All that a model needs to write a submission, in Markdown."""
        return render(self.proto, language)

    def __repr__(self) -> str:
        return f"Problem({self.name!r})"
