import os
import threading
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor, as_completed

import grpc
from typing_extensions import Self, Unpack

from kernseal._base_client import BaseClient, progress_bar
from kernseal._calls import Call, Steps, T
from kernseal._endpoint import resolve
from kernseal._errors import KernsealError
from kernseal._local_server import LocalServer
from kernseal._problem import Problem
from kernseal._source import Source
from kernseal._submission import Interface, Settings
from kernseal._verdict import Verdict
from kernseal.v1.service_pb2_grpc import EvaluationServiceStub


class Client(BaseClient):
    """Calls the server at `server` or $KERNSEAL_SERVER, or else starts one that ends with this client.

    Threads may share it. gRPC can hang in a process that was forked after a call, so spawn workers that need a client.
    A failed call raises ServiceError.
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
        self._endpoint = endpoint = resolve(server, token, ca)
        self._pid = os.getpid()
        self._closed = threading.Event()
        if credentials := endpoint.credentials:
            self._channel = grpc.secure_channel(endpoint.address, credentials, endpoint.options)
        else:
            self._channel = grpc.insecure_channel(endpoint.address, endpoint.options)
        self._stub = EvaluationServiceStub(self._channel)

    @property
    def address(self) -> str:
        return self._endpoint.address

    def evaluate(self, problem: str | Problem, source: Source, **settings: Unpack[Settings]) -> Verdict:
        """A str is source text. A file or a folder is a pathlib.Path."""
        return self._run(self._evaluation(problem, source, None, settings))

    def compare(
        self, problem: str | Problem | Interface, old: Source, new: Source, **settings: Unpack[Settings]
    ) -> Verdict:
        """Times `new` against `old`, and checks both."""
        return self._run(self._evaluation(problem, new, old, settings))

    def evaluate_many(
        self,
        submissions: Iterable[tuple[str | Problem, Source]],
        *,
        concurrency: int = 16,
        progress: bool | None = None,
        **settings: Unpack[Settings],
    ) -> list[Verdict]:
        """The verdicts of (problem, source) pairs, in order. By default the progress bar shows only on a terminal."""
        batch = self._batch(submissions, concurrency, settings)
        pool = ThreadPoolExecutor(concurrency, "kernseal")
        try:
            futures = [pool.submit(self._run, steps) for steps in batch]
            with progress_bar(len(batch), progress) as bar:
                for future in as_completed(futures):
                    future.result()
                    bar.update()
            return [future.result() for future in futures]
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def problem(self, name: str) -> Problem:
        return self._run(self._calls.problem(name))

    def problems(self) -> list[Problem]:
        return self._run(self._calls.problems())

    def public_keys(self) -> list[str]:
        """As PEM: the key that signs receipts, then those that did before it."""
        return self._run(self._calls.public_keys())

    def close(self) -> None:
        if os.getpid() == self._pid:
            self._closed.set()
            self._channel.close()
            self._endpoint.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self, steps: Steps[T]) -> T:
        if os.getpid() != self._pid:
            raise KernsealError("this client was made before a fork: spawn each process, and make one there")
        try:
            step = next(steps)
            while not self._closed.is_set():
                if not isinstance(step, Call):
                    self._closed.wait(step)
                    step = next(steps)
                    continue
                method = getattr(self._stub, step.method)
                try:
                    response = method(step.request, timeout=step.timeout, metadata=self._endpoint.metadata)
                except grpc.RpcError as error:
                    step = steps.throw(self._endpoint.error(error.code(), error.details()))
                else:
                    step = steps.send(response)
        except StopIteration as end:
            result: T = end.value
            return result
        raise KernsealError("the client is closed")
