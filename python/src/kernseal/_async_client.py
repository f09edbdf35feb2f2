"""The client for asyncio."""

import asyncio
import functools
import os
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

import grpc
from typing_extensions import Self, Unpack

from kernseal._base_client import BaseClient, progress_bar
from kernseal._board import Board
from kernseal._board_entry import submit_entry
from kernseal._board_options import BoardOptions
from kernseal._calls import Call, Steps, T
from kernseal._endpoint import Endpoint, resolve
from kernseal._errors import KernsealError, ServiceError
from kernseal._local_server import LocalServer
from kernseal._problem import Problem
from kernseal._problem_source import ImportAndSettings, ImportOptions, Reference
from kernseal._source import Source
from kernseal._stub import Stub
from kernseal._submission import Interface, Settings
from kernseal._verdict import Verdict


@dataclass(frozen=True)
class _Connection:
    endpoint: Endpoint
    channel: grpc.aio.Channel
    stub: Stub


class AsyncClient(BaseClient):
    """Client for asyncio, with the same arguments, methods and errors.

    It connects, or starts its server, at the first call. It then belongs to that event loop, and
    a call from another raises KernsealError.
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
        self._resolve = functools.partial(resolve, server, token, ca)
        self._loop: asyncio.AbstractEventLoop | None = None

        self._lock = asyncio.Lock()
        self._connection: _Connection | None = None
        self._closed = False

    async def evaluate(
        self, problem: str | Problem, source: Source, **settings: Unpack[Settings]
    ) -> Verdict:
        """Checks `source` and times it against the problem's baseline. See Client.evaluate."""
        steps = self._evaluation(problem, source, old=None, settings=settings)
        return await self._run(steps)

    async def evaluate_against(
        self, reference: Reference, answer: Source, **options: Unpack[ImportAndSettings]
    ) -> Verdict:
        """Checks and times `answer` against a reference in PyTorch. See Client.evaluate_against."""
        return await self._run(self._import_and_evaluation(reference, answer, options))

    async def compare(
        self,
        problem: str | Problem | Interface,
        old: Source,
        new: Source,
        **settings: Unpack[Settings],
    ) -> Verdict:
        """Times `new` against `old`, and checks both. See Client.compare."""
        steps = self._evaluation(problem, new, old=old, settings=settings)
        return await self._run(steps)

    async def evaluate_many(
        self,
        submissions: Iterable[tuple[str | Problem, Source]],
        *,
        concurrency: int = 16,
        progress: bool | None = None,
        **settings: Unpack[Settings],
    ) -> list[Verdict]:
        """The verdicts of (problem, source) pairs, in order. See Client.evaluate_many."""
        batch = self._batch(submissions, concurrency, settings)
        slots = asyncio.Semaphore(concurrency)

        async def run_in_slot(steps: Steps[Verdict]) -> Verdict:
            async with slots:
                verdict = await self._run(steps)
            bar.update()
            return verdict

        with progress_bar(len(batch.items), progress) as bar:
            tasks = [asyncio.create_task(run_in_slot(steps)) for steps in batch.items]
            try:
                verdicts = await asyncio.gather(*tasks)
            finally:
                # When one task fails, gather() leaves the others running.
                for task in tasks:
                    task.cancel()
                await asyncio.gather(*tasks, return_exceptions=True)

        batch.check()
        return verdicts

    async def problem(self, name: str) -> Problem:
        """The problem of that name. An unknown name raises ServiceError, with NOT_FOUND."""
        return await self._run(self._calls.problem(name))

    async def import_problem(self, source: Reference, **options: Unpack[ImportOptions]) -> Problem:
        """The problem that a PyTorch file makes. See Client.import_problem."""
        return await self._run(self._import(source, options))

    async def problems(self) -> list[Problem]:
        """All of the server's problems, each with its statement and starter."""
        return await self._run(self._calls.problems())

    async def public_keys(self) -> list[str]:
        """As PEM: the key that signs receipts, then those that did before it."""
        return await self._run(self._calls.public_keys())

    async def board(self, name: str) -> Board:
        """The board of that name. An unknown name raises ServiceError, with NOT_FOUND."""
        return await self._run(self._boards.board(name))

    async def boards(self) -> list[Board]:
        """All of the server's boards, by name, each with its standings."""
        return await self._run(self._boards.boards())

    async def export_board(self, name: str) -> str:
        """The board's signed export, a DSSE envelope in JSON, for `kernseal board audit`."""
        return await self._run(self._boards.export(name))

    async def submit_to_board(
        self, board: str, problem: str | Problem, source: Source, **settings: Unpack[Settings]
    ) -> Verdict:
        """Spends one attempt on `source`, and nominates it if it is SCORED.

        See Client.submit_to_board.
        """
        return await self._run(submit_entry(self._boards, board, problem, source, settings))

    async def nominate(self, board: str, evaluation: str | Verdict) -> None:
        """Makes an earlier SCORED attempt the caller's entry, given its verdict or its id."""
        await self._run(self._boards.nominate(board, evaluation))

    async def create_board(
        self,
        name: str,
        problems: Iterable[str | Problem],
        *,
        gpu_model: str,
        **options: Unpack[BoardOptions],
    ) -> Board:
        """For admins. Makes a board of 1 to 16 problems. See Client.create_board."""
        return await self._run(self._boards.create(name, problems, gpu_model, options))

    async def close_board(self, name: str) -> Board:
        """For admins. Closes the board now, and starts its final."""
        return await self._run(self._boards.close(name))

    async def extend_board(self, name: str, close_time: datetime, *, reason: str) -> Board:
        """For admins. Moves the closing time to a later one, which must have a time zone."""
        return await self._run(self._boards.extend(name, close_time, reason))

    async def grant_attempts(
        self, board: str, entrant: str, attempts: int, *, reason: str
    ) -> Board:
        """For admins. Gives one entrant more attempts at each problem.

        See Client.grant_attempts.
        """
        return await self._run(self._boards.grant_attempts(board, entrant, attempts, reason))

    async def disqualify(self, board: str, entrant: str, *, reason: str) -> Board:
        """For admins. Takes an entrant out of the ranking. The reason is public."""
        return await self._run(self._boards.disqualify(board, entrant, reason))

    async def reinstate(self, board: str, entrant: str, *, reason: str) -> Board:
        """For admins. Undoes a disqualification. The reason is public."""
        return await self._run(self._boards.reinstate(board, entrant, reason))

    async def rejudge_board(self, name: str, *, reason: str) -> Board:
        """For admins. Runs every entry again, under the server's present packs.

        See Client.rejudge_board.
        """
        return await self._run(self._boards.rejudge(name, reason))

    async def close(self) -> None:
        """Disconnects, and ends the server if this client started it. It may be repeated."""
        async with self._lock:
            self._closed = True
            connection = self._connection
            self._connection = None

            if connection is not None:
                await connection.channel.close()
                await asyncio.to_thread(connection.endpoint.close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _connect(self) -> _Connection:
        running_loop = asyncio.get_running_loop()
        if self._loop is None:
            self._loop = running_loop
        if self._loop is not running_loop:
            raise KernsealError("this client belongs to another event loop: make one for each")

        async with self._lock:
            if self._closed:
                raise KernsealError("the client is closed")

            if self._connection is None:
                # Resolving may start a local server, which would block the loop.
                endpoint = await asyncio.to_thread(self._resolve)
                channel = _open_channel(endpoint)
                self._connection = _Connection(endpoint, channel, Stub(channel))
            return self._connection

    async def _run(self, steps: Steps[T]) -> T:
        """Performs every step, and returns the generator's result."""
        try:
            step = next(steps)
            while True:
                if not isinstance(step, Call):
                    await asyncio.sleep(step)
                    step = next(steps)
                    continue

                connection = await self._connect()
                endpoint = connection.endpoint
                method = getattr(connection.stub, step.method)
                try:
                    response = await method(
                        step.request, timeout=step.timeout, metadata=endpoint.metadata
                    )
                except grpc.aio.AioRpcError as error:
                    failure = endpoint.error(error.code(), error.details())
                    step = steps.throw(failure)
                    continue

                # For an answer that it cannot parse, grpc.aio gives None. The blocking API raises.
                if response is None:
                    failure = ServiceError("INTERNAL", "the server's answer cannot be parsed")
                    step = steps.throw(failure)
                else:
                    step = steps.send(response)
        except StopIteration as end:
            result: T = end.value
            return result
        finally:
            steps.close()  # Steps that were cancelled may hold a lock.


def _open_channel(endpoint: Endpoint) -> grpc.aio.Channel:
    credentials = endpoint.credentials
    if credentials is None:
        return grpc.aio.insecure_channel(endpoint.address, endpoint.options)
    return grpc.aio.secure_channel(endpoint.address, credentials, endpoint.options)
