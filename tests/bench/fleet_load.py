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
PATIENCE = 60
SUBMISSION = service_pb2.Submission(
    problem="vector_add", files=[service_pb2.SourceFile(name="kernel.cu", content=random.randbytes(2048))]
)


def measurement() -> verdict_pb2.Verdict:
    """Three scored cases of 30 pairs, so that there is as much to sign and to store as a GPU gives."""

    def side() -> verdict_pb2.SideTiming:
        samples = [random.gauss(100, 1) for _ in range(60)]
        return verdict_pb2.SideTiming(mean_us=100, samples_us=samples[:30], witness_us=samples[30:])

    speedup = verdict_pb2.Interval(value=1, low=0.99, high=1.01)
    timings = [verdict_pb2.Timing(submission=side(), baseline=side(), speedup=speedup) for _ in range(3)]
    cases = [verdict_pb2.CaseResult(name="case", scored=True, timing=timing) for timing in timings]
    return verdict_pb2.Verdict(outcome=verdict_pb2.SCORED, speedup=speedup, cases=cases)


def median_ms(call: Callable[[], object], count: int) -> float:
    times = []
    for _ in range(count):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


class Caller:
    """Calls one service with one token, and leaves the answers unparsed."""

    def __init__(self, channel: grpc.Channel, service: str, token: str) -> None:
        self._channel = channel
        self._service = service
        self._metadata = (("authorization", f"Bearer {token}"),)
        self._methods: dict[str, Any] = {}

    def __call__(self, request: Any) -> bytes:
        name = type(request).__name__.removesuffix("Request")
        if name not in self._methods:
            self._methods[name] = self._channel.unary_unary(f"/kernseal.v1.{self._service}/{name}")
        return bytes(self._methods[name](request.SerializeToString(), metadata=self._metadata, timeout=PATIENCE))


class InstantWorker:
    def __init__(self, call: Caller, name: str) -> None:
        self._call = call
        self.name = name
        self._finish = worker_pb2.FinishRequest(measurement=measurement(), device_seconds=0.4)
        call(worker_pb2.RegisterRequest(worker=name, device=verdict_pb2.Device(name="instant", uuid=name)))

    def lease(self) -> str:
        return worker_pb2.LeaseResponse.FromString(self._call(worker_pb2.LeaseRequest(worker=self.name))).job.lease

    def finish(self, lease: str, renewals: int = 0) -> None:
        for step in range(renewals):
            self._call(worker_pb2.RenewRequest(lease=lease, progress=f"step {step}"))
        self._finish.lease = lease
        self._call(self._finish)


def evaluate_all(submitters: list[Caller], workers: list[InstantWorker], count: int, renewals: int) -> None:
    """Each submitter waits for one signed verdict after another, until there are `count` in all."""
    request = service_pb2.EvaluateRequest(submission=SUBMISSION)
    to_submit, to_lease = threading.Semaphore(count), threading.Semaphore(count)

    def submit(call: Caller) -> None:
        while to_submit.acquire(blocking=False):
            evaluation = service_pb2.EvaluateResponse.FromString(call(request)).evaluation
            if evaluation.outcome != verdict_pb2.SCORED or not evaluation.receipt:
                raise RuntimeError(f"an evaluation was not scored and signed: {evaluation.verdict.feedback}")

    def work(worker: InstantWorker) -> None:
        while to_lease.acquire(blocking=False):
            if not (lease := worker.lease()):
                raise RuntimeError(f"no job came for {worker.name}")
            worker.finish(lease, renewals)

    with ThreadPoolExecutor(len(submitters) + len(workers)) as pool:
        for future in [pool.submit(submit, each) for each in submitters] + [pool.submit(work, w) for w in workers]:
            future.result()


def lease_ms(submitters: list[Caller], worker: InstantWorker, count: int) -> float:
    """The median time of a lease, from a queue that starts with `count` jobs."""
    for i in range(count):
        submitters[i % len(submitters)](service_pb2.SubmitRequest(submission=SUBMISSION))
    times = []
    for _ in range(count):
        start = time.perf_counter()
        lease = worker.lease()
        times.append(time.perf_counter() - start)
        worker.finish(lease)
    return 1000 * statistics.median(times)
