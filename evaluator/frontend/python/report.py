"""What the submitter is told: a fault, notes, and what the wrapper printed."""

import io
import sys
import traceback
from collections.abc import Collection, Iterable
from types import FrameType
from typing import Literal, NoReturn

from .messages import Json

Outcome = Literal["COMPILE_ERROR", "INVALID_PLAN", "FORBIDDEN", "RUNTIME_ERROR", "UNSUPPORTED"]

# A file and a line. The line 0 stands for the whole file.
Location = tuple[str, int]
NOWHERE: Location = ("", 0)

# The submission chooses these texts, and they go into the store and into a model's prompt.
MAX_MESSAGE_CHARACTERS = 600
MAX_LOG_CHARACTERS = 4000

ELLIPSIS = "..."


def cut(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    return text[: limit - len(ELLIPSIS)] + ELLIPSIS


class Fault(BaseException):
    """A Fault of child.proto. Not an Exception, so that a wrapper's fallback does not run."""

    def __init__(
        self, outcome: Outcome, message: str, location: Location = NOWHERE, log: str = ""
    ) -> None:
        super().__init__(message)
        self.outcome = outcome
        self.message = message
        self.location = location
        self.log = log

    def to_json(self, case_name: str) -> Json:
        message = cut(self.message, MAX_MESSAGE_CHARACTERS)
        if case_name:
            message += f" (case {case_name})"

        file, line = self.location
        log = cut(self.log, MAX_LOG_CHARACTERS)
        return {"outcome": self.outcome, "message": message, "file": file, "line": line, "log": log}


class Printed(io.StringIO):
    """The wrapper's standard output and error, of which only the start is kept."""

    def write(self, text: str) -> int:
        # One more than the log has, so that `cut` can tell that there was more.
        room = max(0, MAX_LOG_CHARACTERS + 1 - self.tell())
        super().write(text[:room])
        return len(text)

    def close(self) -> None:
        """Stays open, since the log is read from it afterwards."""


class Report:
    """Collects what there is to tell about one request, over all its scopes."""

    def __init__(self, files: Collection[str]) -> None:
        """`files` are the names of the submission's files."""
        self._files = files
        # A set that keeps its order.
        self._notes: dict[str, None] = {}
        self.printed = Printed()
        # The first refusal, which stands even if the wrapper catches it.
        self.fault: Fault | None = None
        # The first exception that came of a kernel, and its outcome unless its type decides.
        self.kernel_failure: tuple[BaseException, Outcome] | None = None

    def note(self, text: str) -> None:
        """Adds a line to the log, unless it is there already."""
        self._notes[text] = None

    def log(self) -> str:
        notes = "".join(f"{note}\n" for note in self._notes)
        printed = self.printed.getvalue()
        return cut(notes, MAX_LOG_CHARACTERS) + cut(printed, MAX_LOG_CHARACTERS)

    def refuse(
        self,
        outcome: Outcome,
        message: str,
        location: Location = NOWHERE,
        *,
        log: str = "",
        exact: bool = False,
    ) -> NoReturn:
        """Ends the recording by raising the first fault.

        The fault is at the line of the submission that is running. If none is, or with `exact`, it
        is at `location`.
        """
        if self.fault is None:
            running = NOWHERE if exact else self.running_line()
            self.fault = Fault(outcome, message, location if running == NOWHERE else running, log)
        raise self.fault

    def kernel_failed(self, error: BaseException, outcome: Outcome = "RUNTIME_ERROR") -> None:
        """The wrapper may catch the error, but may then not fall back on PyTorch."""
        self.kernel_failure = self.kernel_failure or (error, outcome)

    def running_line(self) -> Location:
        """The innermost of the submission."""
        for frame, line in traceback.walk_stack(sys._getframe()):
            if frame.f_code.co_filename in self._files:
                return frame.f_code.co_filename, line or 0
        return NOWHERE

    def trail(self, error: BaseException) -> list[Location]:
        """The submission's lines that an exception passed through, from the innermost."""
        from_outermost = self._own_lines(traceback.walk_tb(error.__traceback__))
        return from_outermost[::-1]

    def _own_lines(self, frames: Iterable[tuple[FrameType, int]]) -> list[Location]:
        locations = [(frame.f_code.co_filename, line or 0) for frame, line in frames]
        return [(file, line) for file, line in locations if file in self._files]
