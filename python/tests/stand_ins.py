"""Stand-ins that do what a test says: a GPU worker, a proxy, and a server that imports."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import grpc
from common import PATIENCE

import kernseal
from kernseal.v1 import service_pb2, service_pb2_grpc, verdict_pb2, worker_pb2, worker_pb2_grpc

DEVICE = verdict_pb2.Device(name="Stand-in GPU", uuid="GPU-stand-in", architecture="sm_90a")
NO_HTTP_PROXY = [("grpc.enable_http_proxy", 0)]


def scored(value, margin=0.01, **fields):
    """A measurement whose speedup is `value`, give or take `margin`."""
    speedup = verdict_pb2.Interval(value=value, low=value - margin, high=value + margin)

    if speedup.low > 1:
        comparison = "FASTER"
    elif speedup.high < 1:
        comparison = "SLOWER"
    else:
        comparison = "INDISTINGUISHABLE"

    return verdict_pb2.Verdict(outcome="SCORED", speedup=speedup, comparison=comparison, **fields)


def failed(outcome, message="as the test says", **fields):
    """A measurement with any outcome that has no speedup."""
    feedback = verdict_pb2.Feedback(message=message)
    return verdict_pb2.Verdict(outcome=outcome, feedback=feedback, **fields)


def text_of(submission):
    """The content of its first file."""
    return submission.files[0].content.decode()


class Gpu:
    """A worker of `server` that runs nothing. An error in one of its threads is raised on exit.

    Attributes:
        measure: Turns each submission into a measurement, on up to THREADS threads at once.
        submissions: All that it has been given, in order.
        client: A client of the same server, which this object owns.
    """

    THREADS = 6

    def __init__(self, server):
        self.server = server
        self.measure = lambda submission: scored(2.0)
        self.submissions = []
        self.client = kernseal.Client(server)

        token = (server.state / "worker-token").read_text().strip()
        self._metadata = [("authorization", f"Bearer {token}")]
        self._channel = grpc.insecure_channel(server.address, NO_HTTP_PROXY)
        self._stub = worker_pb2_grpc.WorkerServiceStub(self._channel)
        self._call("Register", worker="stand-in", device=DEVICE)

        self._stopping = threading.Event()
        self._pool = ThreadPoolExecutor(self.THREADS)
        self._futures = [self._pool.submit(self._work) for _ in range(self.THREADS)]

    def answer(self, *measurements):
        """Reports these in turn. One submission more fails the test."""
        remaining = iter(measurements)
        self.measure = lambda submission: next(remaining)

    def _call(self, method, **fields):
        request_class = getattr(worker_pb2, method + "Request")
        call = getattr(self._stub, method)
        return call(request_class(**fields), metadata=self._metadata, timeout=PATIENCE)

    def _work(self):
        try:
            while True:
                job = self._call("Lease", worker="stand-in").job
                if job.lease:
                    self._finish(job)
        except Exception:
            if not self._stopping.is_set():
                self.client.close()  # Or the test would wait for its verdict.
                raise

    def _finish(self, job):
        self.submissions.append(job.submission)

        measurement = verdict_pb2.Verdict(device=DEVICE, problem_digest=job.problem_digest)
        measurement.MergeFrom(self.measure(job.submission))
        self._call("Finish", lease=job.lease, measurement=measurement)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self.client.close()
        self._channel.close()
        self._pool.shutdown()

        for future in self._futures:
            future.result()


class ProxiedCall(NamedTuple):
    """A call that a Proxy received."""

    method: str
    request: bytes
    metadata: dict


def _leave_unchanged(method, response, context):
    return response


class Proxy(grpc.GenericRpcHandler):
    """Passes calls on to a server, and lists them in `calls`.

    `tamper(method, response, context)` gets the bytes of each answer. It returns the bytes to
    send, or aborts the call. With `credentials`, the proxy itself uses TLS.
    """

    def __init__(self, server, tamper=_leave_unchanged, credentials=None):
        self.calls = []
        self._tamper = tamper
        self._upstream = grpc.insecure_channel(server.address, NO_HTTP_PROXY)

        self._server = grpc.server(ThreadPoolExecutor(4), handlers=[self])
        if credentials:
            port = self._server.add_secure_port("localhost:0", credentials)
            self.address = f"localhost:{port}"
        else:
            port = self._server.add_insecure_port("127.0.0.1:0")
            self.address = f"127.0.0.1:{port}"
        self._server.start()

    def service(self, details):
        """gRPC calls this for the handler of each call."""
        _, _, method = details.method.rpartition("/")

        def handle(request, context):
            metadata = dict(details.invocation_metadata)
            self.calls.append(ProxiedCall(method, request, metadata))

            forward = self._upstream.unary_unary(details.method)
            response = forward(request, timeout=PATIENCE)
            return self._tamper(method, response, context)

        return grpc.unary_unary_rpc_method_handler(handle)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.stop(None).wait()
        self._upstream.close()


class ImportingServer(service_pb2_grpc.EvaluationServiceServicer):
    """A server that makes a problem of any source, and gives any answer to it a speedup of 2.

    Attributes:
        before_import: Gets the context of each ImportProblem call, and may wait or abort it.
        sources: Of every such call, in order.
        submissions: Those that it evaluated, in order.
        names: The name of each problem that it has, by its serialised source.
        client: A client of this server, which this object owns.
    """

    def __init__(self):
        self.before_import = lambda context: None
        self.sources = []
        self.submissions = []
        self.names = {}

        self._server = grpc.server(ThreadPoolExecutor(8))
        service_pb2_grpc.add_EvaluationServiceServicer_to_server(self, self._server)
        self.address = f"127.0.0.1:{self._server.add_insecure_port('127.0.0.1:0')}"
        self._server.start()
        self.client = kernseal.Client(self.address)

    def ImportProblem(self, request, context):
        self.sources.append(request.source)
        self.before_import(context)

        stem = request.source.file.name.removesuffix(".py")
        new_name = f"{stem}-{len(self.names) + 1}"
        name = self.names.setdefault(request.source.SerializeToString(), new_name)
        return service_pb2.ImportProblemResponse(problem={"name": name})

    def Evaluate(self, request, context):
        if request.submission.problem not in self.names.values():
            context.abort(grpc.StatusCode.NOT_FOUND, "there is no such problem")

        self.submissions.append(request.submission)
        evaluation = {"state": "STATE_DONE", "verdict": scored(2.0)}
        return service_pb2.EvaluateResponse(evaluation=evaluation)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.close()
        self._server.stop(None).wait()


class BlockingAsyncClient:
    """An AsyncClient whose every call is run to its end, on an event loop of its own."""

    def __init__(self, *arguments, **options):
        self._client = kernseal.AsyncClient(*arguments, **options)
        self._loop = asyncio.new_event_loop()

    def __getattr__(self, name):
        method = getattr(self._client, name)

        def run_to_end(*arguments, **options):
            return self._loop.run_until_complete(method(*arguments, **options))

        return run_to_end

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
        self._loop.close()
