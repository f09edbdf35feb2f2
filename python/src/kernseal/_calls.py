"""The calls to the service, as generators of steps, which Client and AsyncClient each perform in their own way.

A step is a Call or a number of seconds to sleep. A Call is answered with its response, or a thrown ServiceError.
"""

import logging
import random
from collections.abc import Generator
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

from google.protobuf.message import Message

from kernseal._errors import ServiceError
from kernseal._problem import Problem
from kernseal.v1 import service_pb2

_QUICK_SECONDS = 60.0
_LONGEST_PAUSE = 5.0


@dataclass(frozen=True)
class Call:
    method: str
    request: Message
    timeout: float = _QUICK_SECONDS


T = TypeVar("T")
Steps: TypeAlias = Generator[Call | float, Any, T]


@dataclass(frozen=True)
class Calls:
    retry_for: float
    queue_timeout: float

    def problem(self, name: str) -> Steps[Problem]:
        response = yield from self._retried(Call("GetProblem", service_pb2.GetProblemRequest(name=name)))
        return Problem(response.problem)

    def problems(self) -> Steps[list[Problem]]:
        """A listed problem lacks its statement and starter, so each is fetched."""
        problems, token = [], ""
        while True:
            page = yield from self._retried(Call("ListProblems", service_pb2.ListProblemsRequest(page_token=token)))
            for listed in page.problems:
                problems.append((yield from self.problem(listed.name)))
            if not (token := page.next_page_token):
                return problems

    def public_keys(self) -> Steps[list[str]]:
        response = yield from self._retried(Call("GetPublicKey", service_pb2.GetPublicKeyRequest()))
        return [response.pem, *response.old_pems]

    def evaluate(self, submission: service_pb2.Submission, request_id: str) -> Steps[service_pb2.Evaluation]:
        """Only the wait for a worker is limited: a limit on the whole would let a slow kernel escape its verdict."""
        request = service_pb2.EvaluateRequest(submission=submission, request_id=request_id)
        started = False
        while True:
            try:
                response = yield from self._retried(Call("Evaluate", request, self.queue_timeout))
                break
            except ServiceError as error:
                if error.code != "DEADLINE_EXCEEDED":
                    raise
            again = service_pb2.SubmitRequest(submission=submission, request_id=request_id)
            waiting = (yield from self._retried(Call("Submit", again))).evaluation
            if waiting.state == service_pb2.STATE_QUEUED and not started:
                yield from self._retried(Call("CancelEvaluation", service_pb2.CancelEvaluationRequest(id=waiting.id)))
                cause = f"no worker took the evaluation in {self.queue_timeout:g} s (queue_timeout)"
                raise ServiceError("DEADLINE_EXCEEDED", cause)
            started = waiting.state != service_pb2.STATE_QUEUED
        evaluation: service_pb2.Evaluation = response.evaluation
        if evaluation.state != service_pb2.STATE_DONE:
            raise ServiceError("CANCELLED", f"evaluation {evaluation.id} was cancelled")
        return evaluation

    def _retried(self, call: Call) -> Steps[Any]:
        # A full queue is a wait for a worker, and no outage.
        left = {"UNAVAILABLE": self.retry_for, "RESOURCE_EXHAUSTED": self.queue_timeout}
        pause, warned = 0.1, False
        while True:
            try:
                return (yield call)
            except ServiceError as error:
                code = error.code
                if left.get(code, 0) <= 0:
                    raise
                if not warned and (code == "UNAVAILABLE" or pause == _LONGEST_PAUSE):
                    logging.getLogger("kernseal").warning("retrying for up to %.0f s: %s", left[code], error)
                    warned = True
            # The shared generator is left alone, since a harness may have seeded it.
            seconds = min(left[code], pause * random.SystemRandom().uniform(0.5, 1))
            yield seconds
            left[code] -= seconds
            pause = min(2 * pause, _LONGEST_PAUSE)
