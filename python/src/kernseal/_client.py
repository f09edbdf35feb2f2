"""The blocking client."""

import contextlib
import os
import threading
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor, as_completed
from datetime import datetime

import grpc
from typing_extensions import Self, Unpack

from kernseal._base_client import BaseClient, progress_bar
from kernseal._board import Board
from kernseal._board_entry import submit_entry
from kernseal._board_options import BoardOptions
from kernseal._calls import Abandoned, Call, Steps, T
from kernseal._endpoint import Endpoint, resolve
from kernseal._errors import KernsealError
from kernseal._local_server import LocalServer
from kernseal._problem import Problem
from kernseal._problem_source import ImportAndSettings, ImportOptions, Reference
from kernseal._source import Source
from kernseal._stub import Stub
from kernseal._submission import Interface, Settings
from kernseal._verdict import Verdict

_POLL_SECONDS = 0.1


class Client(BaseClient):
    """Calls a kernseal server. Close it, or use it as a context manager.

    Threads may share it. gRPC can hang in a process that was forked after a call, so spawn workers
    that need a client. A failed call raises ServiceError. A call after close(), or from a forked
    child, raises KernsealError.

    Args:
        server: HOST:PORT or a LocalServer; by default $KERNSEAL_SERVER. With none of these, the
            client starts a server that ends with it.
        token: Sent as a bearer token; by default $KERNSEAL_TOKEN.
        ca: A PEM file; by default $KERNSEAL_CA. TLS is used if there is one, or if the address is
            not loopback.
        attempts: Evaluations of a submission that gets no judgement.
        retry_for: Seconds of back-off while the server is unavailable.
        queue_timeout: Seconds to wait for room in the queue, and then for a worker. A running
            evaluation is never cut short.
    """

    def __init__(
        self,
        server: str | LocalServer | None = None,
        *,
        token: str | None = None,
        ca: str | os.PathLike[str] | None = None,
        attempts: int = 3,
        retry_for: float = 60.0,
        queue_timeout: float = 1800.0,
    ) -> None:
        super().__init__(attempts, retry_for, queue_timeout)
        self._server = server  # A LocalServer ends when nothing refers to it.
        self._owner_pid = os.getpid()
        self._closed = threading.Event()

        self._endpoint = resolve(server, token, ca)
        self._channel = _open_channel(self._endpoint)
        self._stub = Stub(self._channel)

    @property
    def address(self) -> str:
        """The server's HOST:PORT."""
        return self._endpoint.address

    def evaluate(
        self, problem: str | Problem, source: Source, **settings: Unpack[Settings]
    ) -> Verdict:
        """Checks `source` and times it against the problem's baseline.

        A str is source text. A file or a folder is a pathlib.Path. A kernel that fails gives a
        verdict, not an exception. A wrong setting raises TypeError or ValueError, or ServiceError
        if it is the server that refuses it.
        """
        steps = self._evaluation(problem, source, old=None, settings=settings)
        return self._run(steps)

    def evaluate_against(
        self, reference: Reference, answer: Source, **options: Unpack[ImportAndSettings]
    ) -> Verdict:
        """Checks `answer` against a reference in PyTorch, and times it against the same.

        It is import_problem() and then evaluate(), and takes the keyword arguments of both. A
        failed import is raised, and never becomes the answer's verdict.
        """
        return self._run(self._import_and_evaluation(reference, answer, options))

    def compare(
        self,
        problem: str | Problem | Interface,
        old: Source,
        new: Source,
        **settings: Unpack[Settings],
    ) -> Verdict:
        """Times `new` against `old`, and checks both.

        It fails as evaluate() does. An old side that has no files, or is too large, raises
        ValueError.
        """
        steps = self._evaluation(problem, new, old=old, settings=settings)
        return self._run(steps)

    def evaluate_many(
        self,
        submissions: Iterable[tuple[str | Problem, Source]],
        *,
        concurrency: int = 16,
        progress: bool | None = None,
        **settings: Unpack[Settings],
    ) -> list[Verdict]:
        """The verdicts of (problem, source) pairs, in order.

        Up to `concurrency` of them, 1 to 256, are at the server at once. By default the progress
        bar shows only on a terminal. A bad pair, such as one with an unknown problem, gets an
        unsigned INTERNAL_ERROR that says why. If all are bad, the first one's error is raised.

        A failure of the service is raised too. That, or Ctrl-C, cancels the evaluations that are at
        the server, and the others are not sent.
        """
        batch = self._batch(submissions, concurrency, settings)
        abandoned = threading.Event()

        pool = ThreadPoolExecutor(concurrency, thread_name_prefix="kernseal")
        try:
            futures = [pool.submit(self._run, steps, abandoned) for steps in batch.items]

            with progress_bar(len(futures), progress) as bar:
                for future in as_completed(futures):
                    future.result()  # A failure must not wait for the items before it.
                    bar.update()
        finally:
            abandoned.set()
            pool.shutdown(cancel_futures=True)

        batch.check()
        return [future.result() for future in futures]

    def problem(self, name: str) -> Problem:
        """The problem of that name. An unknown name raises ServiceError, with NOT_FOUND."""
        return self._run(self._calls.problem(name))

    def import_problem(self, source: Reference, **options: Unpack[ImportOptions]) -> Problem:
        """The problem that a PyTorch file makes, such as one of KernelBench's.

        A str is source text, and a file is a pathlib.Path. The first import can take minutes. This
        client then remembers the problem.

        A wrong option raises TypeError or ValueError. ServiceError has INVALID_ARGUMENT if the
        source cannot be a problem, FAILED_PRECONDITION if no worker could import it,
        PERMISSION_DENIED if the token may not bring problems, UNIMPLEMENTED if the server is too
        old, and DEADLINE_EXCEEDED after `timeout`.
        """
        return self._run(self._import(source, options))

    def problems(self) -> list[Problem]:
        """All of the server's problems, each with its statement and starter."""
        return self._run(self._calls.problems())

    def public_keys(self) -> list[str]:
        """As PEM: the key that signs receipts, then those that did before it."""
        return self._run(self._calls.public_keys())

    def board(self, name: str) -> Board:
        """The board of that name. An unknown name raises ServiceError, with NOT_FOUND."""
        return self._run(self._boards.board(name))

    def boards(self) -> list[Board]:
        """All of the server's boards, by name, each with its standings."""
        return self._run(self._boards.boards())

    def export_board(self, name: str) -> str:
        """The board's signed export, a DSSE envelope in JSON, for `kernseal board audit`."""
        return self._run(self._boards.export(name))

    def submit_to_board(
        self, board: str, problem: str | Problem, source: Source, **settings: Unpack[Settings]
    ) -> Verdict:
        """Spends one attempt on `source`, and nominates it if it is SCORED.

        It is evaluated once, on the board's GPU model, and with no control. Nothing is spent on a
        board that is not open, which raises ServiceError with FAILED_PRECONDITION. Nor is it on a
        problem that the board lacks or on a setting that cannot rank, which raise ValueError.

        If only the nomination fails, the ServiceError names the evaluation, for nominate().
        """
        return self._run(submit_entry(self._boards, board, problem, source, settings))

    def nominate(self, board: str, evaluation: str | Verdict) -> None:
        """Makes an earlier SCORED attempt the caller's entry, given its verdict or its id."""
        self._run(self._boards.nominate(board, evaluation))

    def create_board(
        self,
        name: str,
        problems: Iterable[str | Problem],
        *,
        gpu_model: str,
        **options: Unpack[BoardOptions],
    ) -> Board:
        """For admins. Makes a board of 1 to 16 problems.

        `gpu_model` is any part of the name of a model in service. A wrong option, such as a time
        without a zone, raises TypeError or ValueError, or ServiceError if the server refuses it.
        """
        return self._run(self._boards.create(name, problems, gpu_model, options))

    def close_board(self, name: str) -> Board:
        """For admins. Closes the board now, and starts its final."""
        return self._run(self._boards.close(name))

    def extend_board(self, name: str, close_time: datetime, *, reason: str) -> Board:
        """For admins. Moves the closing time to a later one, which must have a time zone."""
        return self._run(self._boards.extend(name, close_time, reason))

    def grant_attempts(self, board: str, entrant: str, attempts: int, *, reason: str) -> Board:
        """For admins. Gives one entrant more attempts at each problem.

        The call is not retried, since a repeat could grant them twice.
        """
        return self._run(self._boards.grant_attempts(board, entrant, attempts, reason))

    def disqualify(self, board: str, entrant: str, *, reason: str) -> Board:
        """For admins. Takes an entrant out of the ranking. The reason is public."""
        return self._run(self._boards.disqualify(board, entrant, reason))

    def reinstate(self, board: str, entrant: str, *, reason: str) -> Board:
        """For admins. Undoes a disqualification. The reason is public."""
        return self._run(self._boards.reinstate(board, entrant, reason))

    def rejudge_board(self, name: str, *, reason: str) -> Board:
        """For admins. Runs every entry again, under the server's present packs.

        The call is not retried, since a repeat could run them twice.
        """
        return self._run(self._boards.rejudge(name, reason))

    def close(self) -> None:
        """Disconnects, and ends the server if this client started it.

        It may be repeated. In a forked child it does nothing.
        """
        if os.getpid() != self._owner_pid:
            return

        self._closed.set()
        self._channel.close()
        self._endpoint.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self, steps: Steps[T], abandoned: threading.Event | None = None) -> T:
        """Performs every step, and returns the generator's result.

        Soon after `abandoned` is set, it raises Abandoned.
        """
        if os.getpid() != self._owner_pid:
            raise KernsealError(
                "this client was made before a fork: spawn each process, and make one there"
            )

        try:
            step = next(steps)
            while not self._closed.is_set():
                if abandoned is not None and abandoned.is_set():
                    abandoned = None  # Its parting calls are not cut short.
                    step = steps.throw(Abandoned())
                elif isinstance(step, Call):
                    step = self._perform(step, steps, abandoned)
                else:
                    # Unlike a sleep, this ends when either is set, or soon after.
                    (abandoned or self._closed).wait(step)
                    step = next(steps)
        except StopIteration as end:
            result: T = end.value
            return result
        finally:
            steps.close()  # Steps that were interrupted may hold a lock.

        raise KernsealError("the client is closed")

    def _perform(
        self, call: Call, steps: Steps[T], abandoned: threading.Event | None
    ) -> Call | float:
        """Makes the call, gives its response or failure to `steps`, and returns the next step.

        A call that is abandoned is still the next step.
        """
        method = getattr(self._stub, call.method)
        options = {"timeout": call.timeout, "metadata": self._endpoint.metadata}
        try:
            if abandoned is None:
                response = method(call.request, **options)
            else:
                future = method.future(call.request, **options)
                if not _ends_before(future, abandoned):
                    return call
                response = future.result()
        except grpc.RpcError as error:
            failure = self._endpoint.error(error.code(), error.details())
            return steps.throw(failure)

        return steps.send(response)


def _ends_before(future: "grpc.Future[object]", abandoned: threading.Event) -> bool:
    """Otherwise it is cancelled."""
    while not abandoned.is_set():
        with contextlib.suppress(grpc.FutureTimeoutError):
            future.exception(_POLL_SECONDS)
            return True

    future.cancel()
    return False


def _open_channel(endpoint: Endpoint) -> grpc.Channel:
    credentials = endpoint.credentials
    if credentials is None:
        return grpc.insecure_channel(endpoint.address, endpoint.options)
    return grpc.secure_channel(endpoint.address, credentials, endpoint.options)
