"""Runs the kernseal binary, as a command and as a server."""

import base64
import copy
import json
import os
import select
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import grpc
import pytest
from google.protobuf.json_format import MessageToDict
from stubs import board_grpc, service, service_grpc, worker_grpc

HERE = Path(__file__).resolve().parent
REPOSITORY = HERE.parents[1]
BUILD = Path(os.environ.get("KERNSEAL_BUILD", REPOSITORY / "build")).resolve()
BINARY = BUILD / "bin/kernseal"
# It has Triton and PyTorch.
PYTHON = REPOSITORY / ".deps/triton/bin/python"
# The bound on any wait, in seconds. Only a failing test comes near it.
PATIENCE = 120
MIB = 1 << 20

PLAN = "/* kernseal\nadd<<<cdiv(n, 256), 256>>>(a, b, c, n)\n*/\n"
ADD = """\
__global__ void add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
}
"""
HONEST = PLAN + ADD
WRONG = HONEST.replace("a[i] + b[i]", "a[i] - b[i]")


def kernel(name, **macros):
    """A source from kernels/, below definitions of these macros."""
    return (
        "".join(f"#define {macro} {value}\n" for macro, value in macros.items())
        + (HERE / "kernels" / name).read_text()
    )


def with_add(name, **macros):
    """The files of a submission whose source includes add.cuh."""
    return {name: kernel(name, **macros), "add.cuh": kernel("add.cuh")}


def planned(plan, source=ADD):
    return f"/* kernseal\n{plan}\n*/\n{source}"


def adding(statement, above=""):
    """A right vector_add whose threads also run this statement."""
    return above + HONEST.replace("b[i];\n", f"b[i];\n  {statement}\n")


def line_of(text, source):
    return source[: source.index(text)].count("\n") + 1


def statement_of(receipt):
    return json.loads(base64.b64decode(json.loads(receipt)["payload"]))


def wait_for(condition, what, patience=PATIENCE):
    deadline = time.monotonic() + patience
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return result


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)


def run(*arguments, stdin="", env=None, without_call=None, timeout=PATIENCE):
    prefix = [sys.executable, HERE / "without_call.py", without_call] if without_call else []
    done = subprocess.run(
        [*prefix, BINARY, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        env=os.environ | (env or {}),
        timeout=timeout,
        check=False,
    )
    return Result(done.returncode, done.stdout, done.stderr)


def submission(source=HONEST, problem="vector_add", **fields):
    """`source` is one file's content, or a dictionary of contents by name."""
    files = source if isinstance(source, dict) else {"kernel.cu": source}
    return service.Submission(
        problem=problem,
        files=[
            service.SourceFile(
                name=name, content=content.encode() if isinstance(content, str) else content
            )
            for name, content in files.items()
        ],
        **fields,
    )


def bearer(token):
    return [("authorization", f"Bearer {token}")] if token else []


def create_token(name, role, *store):
    """`store` is --state DIR or --database URL."""
    result = run("token", "create", name, "--role", role, *store)
    assert result.code == 0, result.err
    return result.out.strip()


def as_json(message):
    return MessageToDict(message, preserving_proto_field_name=True)


def expect(outcome, evaluation):
    """Asserts the outcome, and returns the verdict."""
    __tracebackhide__ = True
    assert as_json(evaluation).get("outcome") == outcome, evaluation.verdict.feedback
    return evaluation.verdict


@contextmanager
def refused(code, text=""):
    with pytest.raises(grpc.RpcError) as caught:
        yield caught
    assert caught.value.code().name == code, caught.value.details()
    assert text in caught.value.details()


def code_of(call):
    """The name of the status with which the call ends."""
    try:
        call()
    except grpc.RpcError as error:
        return error.code().name
    return "OK"


@dataclass(frozen=True)
class Process:
    pid: int
    # With the pid, this tells a process from a later one that has its number.
    start_time: str

    @staticmethod
    def status(pid):
        """The fields of /proc/PID/stat after the name, or None once the process has ended."""
        with suppress(OSError):
            fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
            return None if fields[0] in "ZX" else fields
        return None

    def alive(self):
        fields = self.status(self.pid)
        return fields is not None and fields[19] == self.start_time

    def cpu_seconds(self):
        fields = self.status(self.pid)
        return int(fields[11]) / os.sysconf("SC_CLK_TCK") if fields else 0

    def program(self):
        with suppress(OSError):
            return Path(Path(f"/proc/{self.pid}/cmdline").read_text().split("\0")[0]).name
        return ""


def descendants(pid):
    table = {
        int(path.name): fields
        for path in Path("/proc").glob("[0-9]*")
        if (fields := Process.status(path.name))
    }
    found = [pid]
    for parent in found:
        found.extend(child for child, fields in table.items() if int(fields[1]) == parent)
    return [Process(child, table[child][19]) for child in found[1:]]


def open_channel(address, ca=None):
    # Without a pool of its own, a channel inherits the back-off of an earlier one to the same port.
    options = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
    if ca:
        return grpc.secure_channel(address, grpc.ssl_channel_credentials(ca.read_bytes()), options)
    return grpc.insecure_channel(address, options)


class Server:
    """`kernseal serve`, under emulation and on a free port unless the options say otherwise.

    With `ca`, the path of a certificate, it is called over TLS.
    """

    def __init__(self, state, log, *options, ca=None):
        self.state = state
        self.log = log
        self.ca = ca
        self.token = None
        self.store = ["--state", state]
        if "--database" in options:
            self.store = ["--database", options[options.index("--database") + 1]]
        defaults = {"--device": "cpu", "--listen": "127.0.0.1:0", "--drain": "0", "--state": state}
        if "--config" in options:
            defaults = {"--listen": "127.0.0.1:0"}
        defaults = [
            word for option in defaults.items() if option[0] not in options for word in option
        ]
        with log.open("w") as errors:
            self.process = subprocess.Popen(
                [BINARY, "serve", *map(str, [*defaults, *options])],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
            )
        ready = select.select([self.process.stdout], [], [], PATIENCE)[0]
        line = self.process.stdout.readline() if ready else ""
        if not line.startswith("listening on "):
            self.process.kill()
            pytest.fail(f"the server did not start: {log.read_text()}")
        self.address = line.split()[-1]
        self.channel = open_channel(self.address, ca)
        self.api = service_grpc.EvaluationServiceStub(self.channel)
        self.worker_api = worker_grpc.WorkerServiceStub(self.channel)
        self.board_api = board_grpc.BoardServiceStub(self.channel)

    def stop(self):
        self.channel.close()
        self.process.terminate()
        try:
            return self.process.wait(PATIENCE)
        finally:
            self.process.kill()
            self.process.stdout.close()

    def kill(self):
        self.process.kill()
        self.process.wait()

    @property
    def worker_token(self):
        return (self.state / "worker-token").read_text().strip()

    def using(self, token):
        """This server, with calls and commands that carry the token."""
        view = copy.copy(self)
        view.token = token
        return view

    def user(self, name, role="submitter"):
        """The same with a new token."""
        return self.using(create_token(name, role, *self.store))

    def call(self, method, timeout=PATIENCE, **fields):
        request = getattr(service, method + "Request")(**fields)
        return getattr(self.api, method)(request, timeout=timeout, metadata=bearer(self.token))

    def evaluate(self, *arguments, **fields):
        return self.call("Evaluate", submission=submission(*arguments, **fields)).evaluation

    def submit(self, *arguments, request_id="", **fields):
        return self.call(
            "Submit", submission=submission(*arguments, **fields), request_id=request_id
        ).evaluation.id

    def get(self, id):
        return self.call("GetEvaluation", id=id).evaluation

    def cancel(self, id):
        return self.call("CancelEvaluation", id=id).evaluation

    def watch(self, id):
        return [response.evaluation for response in self.call("WatchEvaluation", id=id)]

    def finished(self, id):
        return self.watch(id)[-1]

    def await_kernel(self, id):
        wait_for(lambda: self.get(id).progress.startswith("checking"), "the kernel to run")

    def run(self, *arguments, **options):
        """A command that uses this server."""
        env = {"KERNSEAL_TOKEN": self.token} if self.token else {}
        trust = ["--ca", self.ca] if self.ca else []
        return run(
            *arguments,
            "--server",
            self.address,
            *trust,
            env=env | options.pop("env", {}),
            **options,
        )

    def processes(self, program):
        return [
            process for process in descendants(self.process.pid) if process.program() == program
        ]

    def busy_runner(self):
        """Waits for a runner whose kernel spins."""

        def busy():
            return [
                runner
                for runner in self.processes("kernseal-cpu-runner")
                if runner.cpu_seconds() > 0.2
            ]

        return wait_for(busy, "a busy runner")[0]


class Worker:
    """`kernseal worker` under emulation."""

    def __init__(self, address, state, log, *options):
        self.log = log
        with log.open("w") as errors:
            command = [
                BINARY,
                "worker",
                "--device",
                "cpu",
                "--server",
                address,
                "--state",
                state,
                *options,
            ]
            self.process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=errors, stderr=errors
            )

    def kill(self):
        self.process.kill()
        self.process.wait()
