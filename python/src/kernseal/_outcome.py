"""The ways in which an evaluation can end."""

import enum

from kernseal.v1 import verdict_pb2


class Outcome(str, enum.Enum):
    """The outcomes of verdict.proto, and two that only the client gives. Each equals its name."""

    SCORED = "SCORED"
    CHECKED = "CHECKED"
    # Built and audited, but not run, so it has not `passed`.
    COMPILED = "COMPILED"

    # Not accepted for evaluation: too large, or with bad file names. It has no receipt.
    REFUSED = "REFUSED"
    COMPILE_ERROR = "COMPILE_ERROR"
    INVALID_PLAN = "INVALID_PLAN"
    FORBIDDEN = "FORBIDDEN"
    WRONG_ANSWER = "WRONG_ANSWER"
    MEMORY_FAULT = "MEMORY_FAULT"
    RUNTIME_ERROR = "RUNTIME_ERROR"
    TIME_LIMIT = "TIME_LIMIT"
    TIMING_VIOLATION = "TIMING_VIOLATION"

    INCONCLUSIVE = "INCONCLUSIVE"
    UNSUPPORTED = "UNSUPPORTED"
    INTERNAL_ERROR = "INTERNAL_ERROR"
    # From a server that is newer than this package.
    UNKNOWN = "UNKNOWN"

    def __str__(self) -> str:
        return self.value

    @classmethod
    def of(cls, verdict: verdict_pb2.Verdict) -> "Outcome":
        """The outcome of a raw verdict, or UNKNOWN if this package has no name for it."""
        try:
            name = verdict_pb2.Outcome.Name(verdict.outcome)
            return cls(name)
        except ValueError:
            return cls.UNKNOWN

    @property
    def passed(self) -> bool:
        """Whether the kernel is correct, timed or not."""
        return self in (Outcome.SCORED, Outcome.CHECKED)

    @property
    def judged(self) -> bool:
        """Whether this says anything of the kernel, good or bad."""
        return self not in (
            Outcome.INCONCLUSIVE,
            Outcome.UNSUPPORTED,
            Outcome.INTERNAL_ERROR,
            Outcome.UNKNOWN,
        )
