"""One evaluation, with its retries.

A failure that is no judgement may be ours, or it may follow the submission. To tell which, the
client evaluates a *control*: the same request with files that are known to be good.
"""

import dataclasses
import hashlib
import logging
import uuid

from kernseal._calls import Calls, Steps
from kernseal._errors import KernsealError, ServiceError
from kernseal._measurement import asks_for_unsupported
from kernseal._outcome import Outcome
from kernseal._source import files_of
from kernseal._submission import Settings, why_too_large
from kernseal._verdict import Verdict
from kernseal.v1 import service_pb2

_logger = logging.getLogger("kernseal")

_MAX_ID_BYTES = 128
_PAUSE_SECONDS = 0.25

# For a problem with no starter. It shows whether a request is well formed, but never passes.
_EMPTY_KERNEL = "/* kernseal\nnothing<<<1, 1>>>()\n*/\n__global__ void nothing() {}\n"

# Failed calls that could come from what was submitted, such as an answer that cannot be parsed.
_PROVOKABLE_CODES = ("INTERNAL", "UNKNOWN", "DATA_LOSS")


def derive_id(request_id: str, purpose: str) -> str:
    """A request id for a further evaluation, the same for the same arguments.

    An id always gives the same finished evaluation, so every further one needs its own.
    """
    text = f"{request_id}\n{purpose}"
    return hashlib.sha256(text.encode()).hexdigest()


class Evaluation:
    """Takes one submission to its final verdict. A request id that is too long is a ValueError."""

    def __init__(
        self, calls: Calls, attempts: int, submission: service_pb2.Submission, settings: Settings
    ) -> None:
        self._calls = calls
        self._attempts = attempts
        self._submission = submission
        self._control_files = files_of(settings["control"]) if "control" in settings else None
        # A control would then spend one of the entrant's attempts.
        self._counts_on_a_board = False

        self._has_callers_id = bool(settings.get("request_id"))
        self._request_id = settings.get("request_id") or uuid.uuid4().hex
        if len(self._request_id.encode()) > _MAX_ID_BYTES:
            raise ValueError(f"the request_id is over the limit of {_MAX_ID_BYTES} bytes")

    def run(self) -> Steps[Verdict]:
        """Gives the verdict. A failed call that the files cannot cause raises ServiceError."""
        problem = self._submission.problem

        cause = why_too_large(self._submission)
        if cause:
            return Verdict.unsigned(Outcome.REFUSED, problem, cause)

        try:
            verdict = yield from self._attempt(self._submission, self._request_id)
        except ServiceError as error:
            if error.code != "INVALID_ARGUMENT":
                raise

            # If the same request is refused with good files too, the mistake is the caller's, and
            # this raises it. As practice, the control spends no attempt on a board.
            control = yield from self._control()
            control.practice = True
            yield from self._attempt(control, derive_id(self._request_id, "refusal"))
            return Verdict.unsigned(Outcome.REFUSED, problem, error.message)

        if asks_for_unsupported(verdict.proto):
            return (yield from self._blame_unsupported(verdict))
        if verdict.outcome.judged or verdict.proto.missing_language or self._attempts == 1:
            return verdict
        return (yield from self._retry(verdict))

    def run_once(self) -> Steps[Verdict]:
        """Gives the first verdict, and sends no control. A refusal raises ServiceError."""
        cause = why_too_large(self._submission)
        if cause:
            return Verdict.unsigned(Outcome.REFUSED, self._submission.problem, cause)

        return (yield from self._attempt(self._submission, self._request_id))

    def _blame_unsupported(self, verdict: Verdict) -> Steps[Verdict]:
        """A submitter can choose this outcome, so it is theirs unless a control gets it too.

        A control that fails in another way, as on a noisy machine, does not excuse it.
        """
        if self._attempts > 1 and not self._counts_on_a_board:
            control = yield from self._evaluate_control("after")
            if control.outcome is Outcome.UNSUPPORTED:
                return verdict

        return dataclasses.replace(verdict, provoked=True)

    def _retry(self, verdict: Verdict) -> Steps[Verdict]:
        """Makes the remaining attempts after `verdict`, which is no judgement.

        The last attempt stands between two controls, so that a passing disturbance is not blamed
        on the submission.
        """
        healthy_before = True
        for attempt in range(2, self._attempts + 1):
            if verdict.outcome is Outcome.UNSUPPORTED:
                break

            yield _PAUSE_SECONDS * (attempt - 1)
            if attempt == self._attempts:
                healthy_before = yield from self._control_passes("before")

            request_id = derive_id(self._request_id, f"attempt {attempt}")
            verdict = yield from self._attempt(self._submission, request_id)
            if verdict.outcome.judged or verdict.proto.missing_language:
                return verdict
            if asks_for_unsupported(verdict.proto):
                return (yield from self._blame_unsupported(verdict))

        if not healthy_before or not (yield from self._control_passes("after")):
            return verdict

        _logger.warning(
            "%s counts against the submission, since a known-good one passes: %.200r",
            verdict.outcome,
            verdict.proto.feedback.message,
        )
        return dataclasses.replace(verdict, provoked=True)

    def _attempt(self, submission: service_pb2.Submission, request_id: str) -> Steps[Verdict]:
        try:
            if self._has_callers_id:
                request_id = yield from self._first_uncancelled(submission, request_id)
            evaluation = yield from self._calls.evaluate(submission, request_id)
        except ServiceError as error:
            if error.code not in _PROVOKABLE_CODES:
                raise
            return Verdict.unsigned(Outcome.INTERNAL_ERROR, submission.problem, str(error))

        if any(not given.sha256 for given in evaluation.verdict.interface.inputs):
            raise KernsealError("this server is too old to take the values of inputs")

        if evaluation.verdict.boards:
            self._counts_on_a_board = True

        outcome = Outcome.of(evaluation.verdict)
        return Verdict(outcome, evaluation.verdict, evaluation.receipt)

    def _first_uncancelled(self, submission: service_pb2.Submission, request_id: str) -> Steps[str]:
        """The server keeps a cancelled evaluation under its id, so the next needs another."""
        while True:
            earlier = yield from self._calls.look_up(submission, request_id)
            if earlier.state != service_pb2.STATE_CANCELLED:
                return request_id
            request_id = derive_id(request_id, "after a cancellation")

    def _control(self, must_pass: bool = False) -> Steps[service_pb2.Submission]:
        """The same request with the caller's control, an interface's old side, or the starter.

        Where there is no starter, only the server's own control can pass.
        """
        control = service_pb2.Submission()
        control.CopyFrom(self._submission)
        del control.files[:]

        if self._control_files is not None:
            control.files.extend(self._control_files)
        elif control.HasField("interface"):
            control.files.extend(control.old_files)
            if control.HasField("old_settings"):
                control.options.CopyFrom(control.old_settings.options)
                control.sweeps[:] = control.old_settings.sweeps
        else:
            problem = yield from self._calls.problem(control.problem)
            if must_pass and not problem.starter and problem.proto.has_control:
                control.ClearField("old_files")
                control.ClearField("old_settings")
                control.control = True
            else:
                control.files.extend(files_of(problem.starter or _EMPTY_KERNEL, "plan"))

        return control

    def _control_passes(self, when: str) -> Steps[bool]:
        if self._counts_on_a_board:
            return False
        return (yield from self._evaluate_control(when)).passed

    def _evaluate_control(self, when: str) -> Steps[Verdict]:
        control = yield from self._control(must_pass=True)
        control.ClearField("nonce")  # Its receipt must not pass for the submission's.
        if self._control_files is None and not control.old_files:
            # They were not meant for the starter.
            control.ClearField("options")
            control.ClearField("sweeps")

        request_id = derive_id(self._request_id, f"control {when}")
        return (yield from self._attempt(control, request_id))
