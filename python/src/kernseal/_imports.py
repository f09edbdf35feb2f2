"""Imports problems, and remembers them, so that one client asks for each only once."""

import hashlib
import threading
import time

from kernseal._calls import Calls, Steps
from kernseal._errors import ServiceError
from kernseal._problem import Problem
from kernseal.v1 import problem_pb2, service_pb2

_POLL_SECONDS = 0.05

# For each failure of an import: what it means, and what to do about it.
_EXPLANATIONS = {
    "PERMISSION_DENIED": (
        "this token may not bring problems. The server's operator can make a submitter's token "
        "that may, with `kernseal token create --may-bring-problems`"
    ),
    "UNIMPLEMENTED": (
        "the server is too old to import problems. Upgrade it, or have its operator "
        "run `kernseal problem import` and serve the pack"
    ),
    "INVALID_ARGUMENT": "{file} was not imported: {cause}",
    "DEADLINE_EXCEEDED": (
        "{file} was not imported in time (timeout). The server goes on with it, so call again"
    ),
}


class Imports:
    """The problems that one client has brought. It is the server that remembers a refusal.

    Threads and tasks may share it. While one caller asks the server for a source, the others wait.
    """

    def __init__(self, calls: Calls) -> None:
        self._calls = calls

        # Both are by the digest of a ProblemSource. A problem is kept serialised, so that no
        # caller can change another's.
        self._problems: dict[bytes, bytes] = {}
        self._asking: dict[bytes, threading.Lock] = {}

    def problem(self, source: service_pb2.ProblemSource, timeout: float) -> Steps[Problem]:
        """The problem that `source` makes. A failure raises ServiceError."""
        try:
            serialised = yield from self._recall_or_ask(source, timeout)
        except ServiceError as error:
            explanation = _EXPLANATIONS.get(error.code)
            if explanation is None:
                raise
            message = explanation.format(file=source.file.name, cause=error.message)
            raise ServiceError(error.code, message) from None

        return Problem(problem_pb2.Problem.FromString(serialised))

    def forget(self, source: service_pb2.ProblemSource) -> None:
        """For a problem that the server no longer has."""
        self._problems.pop(_digest(source), None)

    def _recall_or_ask(self, source: service_pb2.ProblemSource, timeout: float) -> Steps[bytes]:
        digest = _digest(source)
        deadline = time.monotonic() + timeout

        # To block on the lock would stop an event loop, and the task that holds it.
        asking = self._asking.setdefault(digest, threading.Lock())
        while not asking.acquire(blocking=False):
            if time.monotonic() >= deadline:
                raise ServiceError("DEADLINE_EXCEEDED", "another caller is still waiting for it")
            yield _POLL_SECONDS

        try:
            serialised = self._problems.get(digest)
            if serialised is None:
                problem = yield from self._calls.import_problem(source, deadline - time.monotonic())
                serialised = self._problems[digest] = problem.SerializeToString()
            return serialised
        finally:
            asking.release()


def _digest(source: service_pb2.ProblemSource) -> bytes:
    return hashlib.sha256(source.SerializeToString(deterministic=True)).digest()
