"""One evaluation: retries of our own failures, and telling them from failures that follow the submission."""

import dataclasses
import hashlib
import logging
import uuid

from kernseal._calls import Calls, Steps
from kernseal._errors import ServiceError
from kernseal._outcome import Outcome
from kernseal._source import files_of
from kernseal._submission import Settings, oversize
from kernseal._verdict import Verdict
from kernseal.v1 import service_pb2

_MAX_ID_BYTES = 128
# For a problem with no starter. It shows whether a request is well formed, but never passes.
_EMPTY_KERNEL = "/* kernseal\nnothing<<<1, 1>>>()\n*/\n__global__ void nothing() {}\n"
_PAUSE_SECONDS = 0.25
# Failed calls that could come from what was submitted, such as an answer that cannot be parsed.
_BROKEN = ("INTERNAL", "UNKNOWN", "DATA_LOSS")


def derive_id(request_id: str, purpose: str) -> str:
    """An id always gives the same finished evaluation, so every further one needs its own."""
    return hashlib.sha256(f"{request_id}\n{purpose}".encode()).hexdigest()


class Evaluation:
    def __init__(self, calls: Calls, attempts: int, submission: service_pb2.Submission, settings: Settings) -> None:
        self._calls = calls
        self._attempts = attempts
        self._submission = submission
        self._control = files_of(settings["control"]) if "control" in settings else None
        self._id = settings.get("request_id") or uuid.uuid4().hex
        if len(self._id.encode()) > _MAX_ID_BYTES:
            raise ValueError(f"the request_id is over the limit of {_MAX_ID_BYTES} bytes")

    def run(self) -> Steps[Verdict]:
        if cause := oversize(self._submission):
            return Verdict.unsigned(Outcome.REFUSED, self._submission.problem, cause)
        try:
            verdict = yield from self._attempt(self._submission, self._id)
        except ServiceError as error:
            if error.code != "INVALID_ARGUMENT":
                raise
            # If the same request is refused with good files too, the mistake is the caller's, and this raises it.
            yield from self._attempt((yield from self._known_good()), derive_id(self._id, "refusal"))
            return Verdict.unsigned(Outcome.REFUSED, self._submission.problem, error.message)
        if verdict.outcome.judged or self._attempts == 1:
            return verdict

        # The last attempt stands between two controls, so that a passing disturbance is not blamed on the submission.
        healthy = True
        for attempt in range(2, self._attempts + 1):
            if verdict.outcome is Outcome.UNSUPPORTED:
                break
            yield _PAUSE_SECONDS * (attempt - 1)
            if attempt == self._attempts:
                healthy = yield from self._control_passes("before")
            verdict = yield from self._attempt(self._submission, derive_id(self._id, f"attempt {attempt}"))
            if verdict.outcome.judged:
                return verdict
        if not (healthy and (yield from self._control_passes("after"))):
            return verdict
        logging.getLogger("kernseal").warning(
            "%s counts against the submission, since a known-good one passes: %.200r",
            verdict.outcome,
            verdict.proto.feedback.message,
        )
        return dataclasses.replace(verdict, provoked=True)

    def _attempt(self, submission: service_pb2.Submission, request_id: str) -> Steps[Verdict]:
        try:
            evaluation = yield from self._calls.evaluate(submission, request_id)
        except ServiceError as error:
            if error.code not in _BROKEN:
                raise
            return Verdict.unsigned(Outcome.INTERNAL_ERROR, submission.problem, str(error))
        return Verdict(Outcome.of(evaluation.verdict), evaluation.verdict, evaluation.receipt)

    def _known_good(self) -> Steps[service_pb2.Submission]:
        """The same request with other files: the caller's control, the starter, or with no problem the old side."""
        control = service_pb2.Submission()
        control.CopyFrom(self._submission)
        del control.files[:]
        if self._control is not None:
            control.files.extend(self._control)
        elif control.HasField("interface"):
            control.files.extend(control.old_files)
        else:
            starter = (yield from self._calls.problem(control.problem)).starter
            control.files.extend(files_of(starter or _EMPTY_KERNEL, "plan"))
        return control

    def _control_passes(self, when: str) -> Steps[bool]:
        control = yield from self._known_good()
        control.ClearField("nonce")  # Its receipt must not pass for the submission's.
        if self._control is None and not control.old_files:
            control.ClearField("options")  # They were not meant for the starter.
        return (yield from self._attempt(control, derive_id(self._id, f"control {when}"))).passed
