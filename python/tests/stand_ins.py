"""What stands around the real server: a GPU worker that reports what a test tells it to, and a proxy."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
from common import PATIENCE

import kernseal
from kernseal.v1 import verdict_pb2, worker_pb2, worker_pb2_grpc

DEVICE = verdict_pb2.Device(name="Stand-in GPU", uuid="GPU-stand-in", architecture="sm_90a")
DIRECT = [("grpc.enable_http_proxy", 0)]


def scored(value, margin=0.01, **fields):
    low, high = value - margin, value + margin
    comparison = "FASTER" if low > 1 else "SLOWER" if high < 1 else "INDISTINGUISHABLE"
    speedup = verdict_pb2.Interval(value=value, low=low, high=high)
    return verdict_pb2.Verdict(outcome="SCORED", speedup=speedup, comparison=comparison, **fields)


def failed(outcome, message="as the test says", **fields):
    return verdict_pb2.Verdict(outcome=outcome, feedback=verdict_pb2.Feedback(message=message), **fields)


def text_of(submission):
    return submission.files[0].content.decode()


class Gpu:
    """`measure` turns each submission into a measurement, on up to `LANES` threads."""

    LANES = 6

    def __init__(self, server):
        self.server = server
        self.measure = lambda submission: scored(2.0)
        self.submissions = []
        self.client = kernseal.Client(server)
        self._channel = grpc.insecure_channel(server.address, DIRECT)
        self._stub = worker_pb2_grpc.WorkerServiceStub(self._channel)
        self._metadata = [("authorization", "Bearer " + (server.state / "worker-token").read_text().strip())]
        self._stopping = threading.Event()
        self._call("Register", worker="stand-in", device=DEVICE)
        self._pool = ThreadPoolExecutor(self.LANES)
        self._lanes = [self._pool.submit(self._work) for _ in range(self.LANES)]

    def answer(self, *measurements):
        """These in turn."""
        remaining = iter(measurements)
        self.measure = lambda submission: next(remaining)

    def _call(self, method, **fields):
        request = getattr(worker_pb2, method + "Request")(**fields)
        return getattr(self._stub, method)(request, metadata=self._metadata, timeout=PATIENCE)

    def _work(self):
        try:
            while True:
                job = self._call("Lease", worker="stand-in").job
                if job.lease:
                    self.submissions.append(job.submission)
                    measurement = verdict_pb2.Verdict(device=DEVICE, problem_digest=job.problem_digest)
                    measurement.MergeFrom(self.measure(job.submission))
                    self._call("Finish", lease=job.lease, measurement=measurement)
        except Exception:
            if not self._stopping.is_set():
                self.client.close()  # Or the test would wait for its verdict.
                raise

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self.client.close()
        self._channel.close()
        self._pool.shutdown()
        for lane in self._lanes:
            lane.result()


class Proxy(grpc.GenericRpcHandler):
    """Passes calls on to a server. `tamper(method, response, context)` may change an answer, or abort the call."""

    def __init__(self, server, tamper=lambda method, response, context: response, credentials=None):
        self.calls = []
        self._tamper = tamper
        self._upstream = grpc.insecure_channel(server.address, DIRECT)
        self._server = grpc.server(ThreadPoolExecutor(4), handlers=[self])
        if credentials:
            self.address = f"localhost:{self._server.add_secure_port('localhost:0', credentials)}"
        else:
            self.address = f"127.0.0.1:{self._server.add_insecure_port('127.0.0.1:0')}"
        self._server.start()

    def service(self, details):
        method = details.method.rpartition("/")[2]

        def handle(request, context):
            self.calls.append((method, request, dict(details.invocation_metadata)))
            return self._tamper(method, self._upstream.unary_unary(details.method)(request, timeout=PATIENCE), context)

        return grpc.unary_unary_rpc_method_handler(handle)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.stop(None).wait()
        self._upstream.close()


class Awaited:
    """An AsyncClient whose every call is run to its end."""

    def __init__(self, *arguments, **options):
        self._client = kernseal.AsyncClient(*arguments, **options)
        self._loop = asyncio.new_event_loop()

    def __getattr__(self, name):
        method = getattr(self._client, name)
        return lambda *arguments, **options: self._loop.run_until_complete(method(*arguments, **options))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
        self._loop.close()
