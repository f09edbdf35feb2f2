"""The calls to the service, written once for both Client and AsyncClient.

Each call is a generator of steps, which the two clients perform in their own ways. A step is a
Call or a number of seconds to sleep. The client answers a Call by sending its response into the
generator, or by throwing a ServiceError into it.
"""

import contextlib
import logging
import random
from collections.abc import Generator
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

from google.protobuf.message import Message

from kernseal._errors import ServiceError
from kernseal._problem import Problem
from kernseal.v1 import problem_pb2, service_pb2

_logger = logging.getLogger("kernseal")

_DEFAULT_TIMEOUT_SECONDS = 60.0
_PARTING_TIMEOUT_SECONDS = 1.0
_FIRST_PAUSE_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 5.0


@dataclass(frozen=True)
class Call:
    """One unary call of a method of EvaluationService or BoardService."""

    method: str
    request: Message
    timeout: float = _DEFAULT_TIMEOUT_SECONDS


class Abandoned(Exception):
    """Thrown into steps whose result is no longer wanted. They may still make quick calls."""


T = TypeVar("T")
Steps: TypeAlias = Generator[Call | float, Any, T]


@dataclass(frozen=True)
class Calls:
    """Makes the steps of each call. A failure that retries do not cure raises ServiceError."""

    # Seconds of back-off while the server is unavailable.
    retry_for: float
    # Seconds to wait for room in the queue, and then for a worker.
    queue_timeout: float

    def problem(self, name: str) -> Steps[Problem]:
        """Fetches one whole problem."""
        request = service_pb2.GetProblemRequest(name=name)
        response = yield from self.with_retries(Call("GetProblem", request))
        return Problem(response.problem)

    def problems(self) -> Steps[list[Problem]]:
        """Fetches every problem, from every page of the list."""
        problems = []
        page_token = ""
        while True:
            request = service_pb2.ListProblemsRequest(page_token=page_token)
            page = yield from self.with_retries(Call("ListProblems", request))

            # A listed problem lacks its statement and starter.
            for listed in page.problems:
                problem = yield from self.problem(listed.name)
                problems.append(problem)

            page_token = page.next_page_token
            if not page_token:
                return problems

    def import_problem(
        self, source: service_pb2.ProblemSource, timeout: float
    ) -> Steps[problem_pb2.Problem]:
        """Waits for the problem that `source` makes. The server imports it only once."""
        request = service_pb2.ImportProblemRequest(source=source)
        response = yield from self.with_retries(Call("ImportProblem", request, timeout))

        problem: problem_pb2.Problem = response.problem
        return problem

    def public_keys(self) -> Steps[list[str]]:
        """Fetches the signing key and those before it, as PEM."""
        request = service_pb2.GetPublicKeyRequest()
        response = yield from self.with_retries(Call("GetPublicKey", request))
        return [response.pem, *response.old_pems]

    def evaluate(
        self, submission: service_pb2.Submission, request_id: str
    ) -> Steps[service_pb2.Evaluation]:
        """Submits, and waits until the evaluation is done.

        Only the wait for a worker is limited: a limit on the whole would let a slow kernel escape
        its verdict.
        """
        request = service_pb2.EvaluateRequest(submission=submission, request_id=request_id)
        call = Call("Evaluate", request, self.queue_timeout)

        had_started = False
        while True:
            try:
                response = yield from self.with_retries(call)
                break
            except Abandoned:
                yield from self._withdraw(submission, request_id)
                raise
            except ServiceError as error:
                if error.code != "DEADLINE_EXCEEDED":
                    raise

            pending = yield from self.look_up(submission, request_id)
            queued = pending.state == service_pb2.STATE_QUEUED
            if queued and not had_started:
                yield from self._cancel(pending.id)
                cause = f"no worker took the evaluation in {self.queue_timeout:g} s (queue_timeout)"
                raise ServiceError("DEADLINE_EXCEEDED", cause)
            had_started = not queued

        evaluation: service_pb2.Evaluation = response.evaluation
        if evaluation.state != service_pb2.STATE_DONE:
            raise ServiceError("CANCELLED", f"evaluation {evaluation.id} was cancelled")
        return evaluation

    def look_up(
        self, submission: service_pb2.Submission, request_id: str
    ) -> Steps[service_pb2.Evaluation]:
        """Submitting under the same id starts nothing new, and gives the evaluation as it is."""
        request = service_pb2.SubmitRequest(submission=submission, request_id=request_id)
        response = yield from self.with_retries(Call("Submit", request))

        evaluation: service_pb2.Evaluation = response.evaluation
        return evaluation

    def with_retries(self, call: Call) -> Steps[Any]:
        """Repeats the call, with growing pauses, while the server is unavailable or full."""
        seconds_left = {
            "UNAVAILABLE": self.retry_for,
            # A full queue is a wait for a worker, and no outage.
            "RESOURCE_EXHAUSTED": self.queue_timeout,
        }
        pause = _FIRST_PAUSE_SECONDS
        warned = False

        while True:
            try:
                response = yield call
                return response
            except ServiceError as error:
                code = error.code
                if seconds_left.get(code, 0) <= 0:
                    raise

                worth_a_warning = code == "UNAVAILABLE" or pause == _LONGEST_PAUSE_SECONDS
                if worth_a_warning and not warned:
                    _logger.warning("retrying for up to %.0f s: %s", seconds_left[code], error)
                    warned = True

            # The shared generator is left alone, since a harness may have seeded it.
            jitter = random.SystemRandom().uniform(0.5, 1)
            seconds = min(seconds_left[code], pause * jitter)
            yield seconds

            seconds_left[code] -= seconds
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)

    def _withdraw(self, submission: service_pb2.Submission, request_id: str) -> Steps[None]:
        """Cancels the request's evaluation, if the server answers at once."""
        with contextlib.suppress(ServiceError):
            look_up = service_pb2.SubmitRequest(submission=submission, request_id=request_id)
            response = yield Call("Submit", look_up, _PARTING_TIMEOUT_SECONDS)

            cancel = service_pb2.CancelEvaluationRequest(id=response.evaluation.id)
            yield Call("CancelEvaluation", cancel, _PARTING_TIMEOUT_SECONDS)

    def _cancel(self, evaluation_id: str) -> Steps[None]:
        request = service_pb2.CancelEvaluationRequest(id=evaluation_id)
        yield from self.with_retries(Call("CancelEvaluation", request))
