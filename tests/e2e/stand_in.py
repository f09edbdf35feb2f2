"""A worker that has no GPU and runs nothing: a test says what it measures."""

import uuid as uuids

from harness import PATIENCE, bearer
from stubs import verdicts, worker

MODEL = "NVIDIA H100 80GB HBM3"
SOFTWARE = "CUDA 13.0, cuBLAS 13.1.0"
PROTOCOL_VERSION = 3


def interval(value, spread=0.01):
    return verdicts.Interval(value=value, low=value / (1 + spread), high=value * (1 + spread))


class StandIn:
    """Registers with `server` as it is made. A call that the server refuses raises grpc.RpcError.

    The server must be started with `--no-workers`, and with `--device gpu` unless `emulated`.
    A test may set `server` to another one. Nothing renews a lease unless the test does.

    The rates are for each microsecond. The token is that of the server's state folder, unless one
    is given. `equipment` holds further fields of its registration.
    """

    def __init__(
        self,
        server,
        *,
        model=MODEL,
        uuid=None,
        software=SOFTWARE,
        bytes_rate=3e6,
        flops_rates=None,
        emulated=False,
        architecture="",
        name=None,
        token=None,
        **equipment,
    ):
        self.server = server
        self.name = name or f"stand-in-{uuids.uuid4().hex[:12]}"
        self.token = token or server.worker_token

        self.device = verdicts.Device(
            name=model,
            uuid=uuid or f"GPU-{uuids.uuid4()}",
            software=software,
            emulated=emulated,
            architecture=architecture,
        )
        self.rates = {"bytes_rate": bytes_rate, "flops_rates": flops_rates or {}}
        self.equipment = equipment

        self.register()

    def call(self, method, timeout=PATIENCE, **fields):
        """Calls a method of WorkerService. `fields` are those of its request."""
        request = getattr(worker, method + "Request")(**fields)
        send = getattr(self.server.worker_api, method)
        return send(request, metadata=bearer(self.token), timeout=timeout)

    def register(self):
        """If it has registered before, the server takes its job to be lost."""
        self.call("Register", worker=self.name, device=self.device, **self.rates, **self.equipment)

    def lease(self, timeout=PATIENCE):
        """Fails if no job comes in the ten seconds that the server waits."""
        response = self.call("Lease", worker=self.name, timeout=timeout)
        assert response.HasField("job"), f"no job came for {self.name}"
        return response.job

    def renew(self, job, progress="pretending"):
        self.call("Renew", lease=job.lease, progress=progress)

    def finish(self, job, outcome="CHECKED", device_seconds=1, **fields):
        """`fields` are those of the Verdict."""
        measurement = verdicts.Verdict(
            outcome=outcome, device=self.device, protocol_version=PROTOCOL_VERSION
        )
        measurement.MergeFrom(verdicts.Verdict(**fields))
        self.call("Finish", lease=job.lease, measurement=measurement, device_seconds=device_seconds)

    def score(self, job, speedup, spread=0.01, **fields):
        self.finish(job, "SCORED", speedup=interval(speedup, spread), **fields)

    def leave(self, failure=""):
        """`failure` says what went wrong with its GPU, if anything did."""
        self.call("Leave", worker=self.name, failure=failure)
