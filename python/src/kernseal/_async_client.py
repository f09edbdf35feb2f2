import asyncio
import functools
import os
from collections.abc import Iterable

import grpc
from typing_extensions import Self, Unpack

from kernseal._base_client import BaseClient, progress_bar
from kernseal._calls import Call, Steps, T
from kernseal._endpoint import Endpoint, resolve
from kernseal._errors import KernsealError, ServiceError
from kernseal._local_server import LocalServer
from kernseal._problem import Problem
from kernseal._source import Source
from kernseal._submission import Interface, Settings
from kernseal._verdict import Verdict
from kernseal.v1.service_pb2_grpc import EvaluationServiceStub


class AsyncClient(BaseClient):
    """Client for asyncio. It connects, or starts its server, at the first call, and then belongs to that event loop."""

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
        self._lock = asyncio.Lock()
        self._connection: tuple[Endpoint, grpc.aio.Channel, EvaluationServiceStub] | None = None
        self._loop: asyncio.AbstractEventLoop | None = None
        self._closed = False

    async def evaluate(self, problem: str | Problem, source: Source, **settings: Unpack[Settings]) -> Verdict:
        return await self._run(self._evaluation(problem, source, None, settings))

    async def compare(
        self, problem: str | Problem | Interface, old: Source, new: Source, **settings: Unpack[Settings]
    ) -> Verdict:
        return await self._run(self._evaluation(problem, new, old, settings))

    async def evaluate_many(
        self,
        submissions: Iterable[tuple[str | Problem, Source]],
        *,
        concurrency: int = 16,
        progress: bool | None = None,
        **settings: Unpack[Settings],
    ) -> list[Verdict]:
        batch = self._batch(submissions, concurrency, settings)
        slots = asyncio.Semaphore(concurrency)

        async def run(steps: Steps[Verdict]) -> Verdict:
            async with slots:
                verdict = await self._run(steps)
            bar.update()
            return verdict

        with progress_bar(len(batch), progress) as bar:
            tasks = [asyncio.create_task(run(steps)) for steps in batch]
            try:
                return await asyncio.gather(*tasks)
            finally:
                for task in tasks:
                    task.cancel()
                await asyncio.gather(*tasks, return_exceptions=True)

    async def problem(self, name: str) -> Problem:
        return await self._run(self._calls.problem(name))

    async def problems(self) -> list[Problem]:
        return await self._run(self._calls.problems())

    async def public_keys(self) -> list[str]:
        return await self._run(self._calls.public_keys())

    async def close(self) -> None:
        async with self._lock:
            self._closed = True
            if self._connection:
                (endpoint, channel, _), self._connection = self._connection, None
                await channel.close()
                await asyncio.to_thread(endpoint.close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _connect(self) -> tuple[Endpoint, grpc.aio.Channel, EvaluationServiceStub]:
        self._loop = self._loop or asyncio.get_running_loop()
        if self._loop is not asyncio.get_running_loop():
            raise KernsealError("this client belongs to another event loop: make one for each")
        async with self._lock:
            if self._closed:
                raise KernsealError("the client is closed")
            if self._connection is None:
                endpoint = await asyncio.to_thread(self._resolve)
                if credentials := endpoint.credentials:
                    channel = grpc.aio.secure_channel(endpoint.address, credentials, endpoint.options)
                else:
                    channel = grpc.aio.insecure_channel(endpoint.address, endpoint.options)
                self._connection = endpoint, channel, EvaluationServiceStub(channel)
            return self._connection

    async def _run(self, steps: Steps[T]) -> T:
        try:
            step = next(steps)
            while True:
                if not isinstance(step, Call):
                    await asyncio.sleep(step)
                    step = next(steps)
                    continue
                endpoint, _, stub = await self._connect()
                method = getattr(stub, step.method)
                try:
                    response = await method(step.request, timeout=step.timeout, metadata=endpoint.metadata)
                except grpc.aio.AioRpcError as error:
                    step = steps.throw(endpoint.error(error.code(), error.details()))
                    continue
                if response is None:  # Where the blocking API raises.
                    step = steps.throw(ServiceError("INTERNAL", "the server's answer cannot be parsed"))
                else:
                    step = steps.send(response)
        except StopIteration as end:
            result: T = end.value
            return result
