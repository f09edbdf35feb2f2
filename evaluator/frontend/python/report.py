"""What the submitter is told: a fault, notes, and what the wrapper printed."""

import io
import sys
import traceback
from collections.abc import Collection, Iterable
from types import FrameType
from typing import Literal, NoReturn

from .messages import Json

Outcome = Literal["COMPILE_ERROR", "INVALID_PLAN", "FORBIDDEN", "RUNTIME_ERROR"]
Location = tuple[str, int]
NOWHERE: Location = ("", 0)

MESSAGE_LIMIT = 600
LOG_LIMIT = 4000


def cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 3] + "..."


class Fault(BaseException):
    """Not an Exception, so that a wrapper's fallback does not run."""

    def __init__(
        self, outcome: Outcome, message: str, location: Location = NOWHERE, log: str = ""
    ) -> None:
        super().__init__(message)
        self.outcome, self.message, self.location, self.log = outcome, message, location, log

    def to_json(self, case_name: str) -> Json:
        file, line = self.location
        case = f" (case {case_name})" if case_name else ""
        message, log = cut(self.message, MESSAGE_LIMIT) + case, cut(self.log, LOG_LIMIT)
        return {"outcome": self.outcome, "message": message, "file": file, "line": line, "log": log}


class Printed(io.StringIO):
    def write(self, text: str) -> int:
        super().write(text[: max(0, LOG_LIMIT + 1 - self.tell())])
        return len(text)

    def close(self) -> None:
        """Stays open, since the log is read from it afterwards."""


class Report:
    def __init__(self, files: Collection[str]) -> None:
        self._files = files
        self._notes: dict[str, None] = {}
        self.printed = Printed()
        # The first refusal, which stands even if the wrapper catches it.
        self.fault: Fault | None = None

    def note(self, text: str) -> None:
        self._notes[text] = None

    def log(self) -> str:
        return cut("".join(f"{note}\n" for note in self._notes), LOG_LIMIT) + cut(
            self.printed.getvalue(), LOG_LIMIT
        )

    def refuse(self, outcome: Outcome, message: str, location: Location = NOWHERE) -> NoReturn:
        """Ends the recording. By default the fault is at the line of the submission that is running."""
        if self.fault is None:
            running = self._own(traceback.walk_stack(sys._getframe()))
            self.fault = Fault(outcome, message, running[0] if running else location)
        raise self.fault

    def trail(self, error: BaseException) -> list[Location]:
        """The submission's lines that an exception passed through, from the innermost."""
        return self._own(traceback.walk_tb(error.__traceback__))[::-1]

    def _own(self, frames: Iterable[tuple[FrameType, int]]) -> list[Location]:
        return [
            (f.f_code.co_filename, line or 0)
            for f, line in frames
            if f.f_code.co_filename in self._files
        ]
