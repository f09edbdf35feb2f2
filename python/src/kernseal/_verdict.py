"""The result of an evaluation."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from kernseal._feedback import describe
from kernseal._measurement import own_share_of
from kernseal._outcome import Outcome
from kernseal.v1 import verdict_pb2

_EFFORT_NAMES: dict[int, Literal["quick", "standard", "thorough"]] = {
    verdict_pb2.EFFORT_UNSPECIFIED: "standard",
    verdict_pb2.EFFORT_QUICK: "quick",
    verdict_pb2.EFFORT_STANDARD: "standard",
    verdict_pb2.EFFORT_THOROUGH: "thorough",
}


class Interval(NamedTuple):
    """An estimate with its 99.7% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Verdict:
    """What became of one submission, passed or not. It is plain data, and can be pickled."""

    outcome: Outcome
    # All that the server said: cases, times, the device, the compiler's whole log.
    proto: verdict_pb2.Verdict = field(repr=False)
    # A DSSE envelope in JSON. None if the server signed nothing.
    receipt: str | None = field(default=None, repr=False)
    # The outcome is no judgement, but it is the submission's doing: the server passed a known-good
    # one, or this one uses something that the server lacks.
    provoked: bool = False

    @classmethod
    def unsigned(cls, outcome: Outcome, problem: str, cause: str) -> "Verdict":
        """A verdict of the client's own, for a submission that got none from the server."""
        feedback = verdict_pb2.Feedback(message=cause)
        proto = verdict_pb2.Verdict(problem=problem, feedback=feedback)
        return cls(outcome, proto)

    @property
    def problem(self) -> str:
        """The problem's name."""
        return self.proto.problem

    @property
    def evaluation_id(self) -> str | None:
        """What the server calls the evaluation. None for a verdict of the client's own."""
        return self.proto.evaluation_id or None

    @property
    def passed(self) -> bool:
        """Whether the kernel is correct, timed or not."""
        return self.outcome.passed

    @property
    def emulated(self) -> bool:
        """Whether it was evaluated on a CPU, where nothing is timed."""
        return self.proto.device.emulated

    @property
    def effort(self) -> Literal["quick", "standard", "thorough"] | None:
        """How much was spent on timing and stress. None if this package has no name for it."""
        return _EFFORT_NAMES.get(self.proto.effort)

    @property
    def practice(self) -> bool:
        """Whether only the public cases that are not scored were checked."""
        return self.proto.practice

    @property
    def speedup(self) -> Interval | None:
        """Over the baseline, or the old side. None unless the outcome is SCORED."""
        if self.outcome is not Outcome.SCORED:
            return None

        speedup = self.proto.speedup
        return Interval(speedup.value, speedup.low, speedup.high)

    @property
    def own_share(self) -> float | None:
        """The share of the scored time that its own kernels account for, from 0 to 1.

        The rest is PyTorch's. None unless the outcome is SCORED.
        """
        return own_share_of(self.proto)

    @property
    def library_operators(self) -> tuple[str, ...]:
        """The operators of PyTorch that its timed steps call, such as "conv2d". Sorted."""
        return tuple(self.proto.library_operators)

    def slower_cases(self, percent: float = 0.0) -> list[str]:
        """The timed cases whose whole interval says that they are slower by more than this."""
        timed = [case for case in self.proto.cases if case.HasField("timing")]
        return [case.name for case in timed if case.timing.speedup.high * (1 + percent / 100) < 1]

    @property
    def feedback(self) -> str:
        """At most 2,000 characters for a model to read, the cause first."""
        return describe(self.outcome, self.proto, self.provoked)

    def __str__(self) -> str:
        return self.feedback
