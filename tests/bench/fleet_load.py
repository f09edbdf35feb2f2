"""Submitters, and workers that answer at once, for fleet.py."""

import random
import statistics
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc

from kernseal.v1 import service_pb2, verdict_pb2, worker_pb2

SUBMITTERS = 16
WORKERS = 8
# The limit on one call, in seconds.
PATIENCE = 60

SUBMISSION = service_pb2.Submission(
    problem="vector_add",
    files=[service_pb2.SourceFile(name="kernel.cu", content=random.randbytes(2048))],
)


def measurement() -> verdict_pb2.Verdict:
    """Three scored cases of 30 pairs: as much to sign and to store as a GPU gives."""

    def samples() -> list[float]:
        return [random.gauss(100, 1) for _ in range(30)]

    def side() -> verdict_pb2.SideTiming:
        return verdict_pb2.SideTiming(mean_us=100, samples_us=samples(), witness_us=samples())

    speedup = verdict_pb2.Interval(value=1, low=0.99, high=1.01)
    cases = []
    for _ in range(3):
        timing = verdict_pb2.Timing(submission=side(), baseline=side(), speedup=speedup)
        cases.append(verdict_pb2.CaseResult(name="case", scored=True, timing=timing))

    return verdict_pb2.Verdict(outcome=verdict_pb2.SCORED, speedup=speedup, cases=cases)


def median_ms(call: Callable[[], object], count: int) -> float:
    """The median time of `count` calls, made one after another."""
    times = []
    for _ in range(count):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)

    return 1000 * statistics.median(times)


class Caller:
    """Calls one service with one token, and leaves the answers unparsed.

    The type of a request names its method. A failed call raises grpc.RpcError.
    """

    def __init__(self, channel: grpc.Channel, service: str, token: str) -> None:
        self._channel = channel
        self._service = service
        self._metadata = (("authorization", f"Bearer {token}"),)
        self._methods: dict[str, Any] = {}

    def __call__(self, request: Any) -> bytes:
        name = type(request).__name__.removesuffix("Request")
        if name not in self._methods:
            self._methods[name] = self._channel.unary_unary(f"/kernseal.v1.{self._service}/{name}")

        method = self._methods[name]
        response = method(request.SerializeToString(), metadata=self._metadata, timeout=PATIENCE)
        return bytes(response)


class InstantWorker:
    """Registers as a worker, and gives every job the same measurement. It is for one thread."""

    def __init__(self, call: Caller, name: str) -> None:
        self._call = call
        self.name = name
        self._finish = worker_pb2.FinishRequest(measurement=measurement(), device_seconds=0.4)

        device = verdict_pb2.Device(name="instant", uuid=name)
        call(worker_pb2.RegisterRequest(worker=name, device=device))

    def lease(self) -> str:
        """Waits for a job, and returns its lease. That is empty if no job came."""
        response = self._call(worker_pb2.LeaseRequest(worker=self.name))
        return worker_pb2.LeaseResponse.FromString(response).job.lease

    def finish(self, lease: str, renewals: int = 0) -> None:
        """Reports progress `renewals` times, and then the measurement."""
        for step in range(renewals):
            self._call(worker_pb2.RenewRequest(lease=lease, progress=f"step {step}"))

        self._finish.lease = lease
        self._call(self._finish)


def evaluate_all(
    submitters: list[Caller], workers: list[InstantWorker], count: int, renewals: int
) -> None:
    """Each submitter waits for one signed verdict after another, until there are `count` in all.

    Raises RuntimeError if a verdict is not scored and signed, or if a worker gets no job.
    """
    request = service_pb2.EvaluateRequest(submission=SUBMISSION)
    left_to_submit = threading.Semaphore(count)
    left_to_lease = threading.Semaphore(count)

    def submit(call: Caller) -> None:
        while left_to_submit.acquire(blocking=False):
            response = call(request)

            evaluation = service_pb2.EvaluateResponse.FromString(response).evaluation
            if evaluation.outcome != verdict_pb2.SCORED or not evaluation.receipt:
                feedback = evaluation.verdict.feedback
                raise RuntimeError(f"an evaluation was not scored and signed: {feedback}")

    def work(worker: InstantWorker) -> None:
        while left_to_lease.acquire(blocking=False):
            lease = worker.lease()
            if not lease:
                raise RuntimeError(f"no job came for {worker.name}")

            worker.finish(lease, renewals)

    with ThreadPoolExecutor(len(submitters) + len(workers)) as pool:
        futures = [pool.submit(submit, submitter) for submitter in submitters]
        futures += [pool.submit(work, worker) for worker in workers]

        for future in futures:
            future.result()


def lease_ms(submitters: list[Caller], worker: InstantWorker, count: int) -> float:
    """The median time of a lease, from a queue that starts with `count` jobs."""
    for index in range(count):
        submitter = submitters[index % len(submitters)]
        submitter(service_pb2.SubmitRequest(submission=SUBMISSION))

    times = []
    for _ in range(count):
        start = time.perf_counter()
        lease = worker.lease()
        times.append(time.perf_counter() - start)

        worker.finish(lease)

    return 1000 * statistics.median(times)
