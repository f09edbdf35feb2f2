"""Runs the kernseal binary, as a command and as a server."""

import base64
import copy
import json
import os
import resource
import select
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import grpc
import pytest
from google.protobuf.json_format import MessageToDict
from processes import Process as Process
from processes import descendants
from stubs import board_grpc, service, service_grpc, worker_grpc

HERE = Path(__file__).resolve().parent
REPOSITORY = HERE.parents[1]
BUILD = Path(os.environ.get("KERNSEAL_BUILD", REPOSITORY / "build")).resolve()
BINARY = BUILD / "bin/kernseal"
# It has Triton and PyTorch.
PYTHON = Path(os.environ.get("KERNSEAL_TRITON_PYTHON", REPOSITORY / ".deps/triton/bin/python"))
# The bound on any wait, in seconds. Only a failing test comes near it.
PATIENCE = 120
MIB = 1 << 20

# The exit codes of a command, other than 0.
EXIT_REJECTED = 1
EXIT_USAGE = 2
EXIT_NO_JUDGEMENT = 3

_POLL_SECONDS = 0.02
# A runner that has used more processor time than this is taken to be in its kernel.
_BUSY_SECONDS = 0.2

# Submissions to vector_add, and their parts.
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
    definitions = "".join(f"#define {macro} {value}\n" for macro, value in macros.items())
    return definitions + (HERE / "kernels" / name).read_text()


def with_add(name, **macros):
    """The files of a submission whose source includes add.cuh."""
    return {name: kernel(name, **macros), "add.cuh": kernel("add.cuh")}


def planned(plan, source=ADD):
    """The source, below a comment that holds this plan."""
    return f"/* kernseal\n{plan}\n*/\n{source}"


def adding(statement, above=""):
    """A right vector_add whose threads also run this statement."""
    return above + HONEST.replace("b[i];\n", f"b[i];\n  {statement}\n")


def line_of(text, source):
    """The number, from 1, of the line on which the text first appears."""
    return source[: source.index(text)].count("\n") + 1


def statement_of(receipt):
    """What a receipt or an export says. Its signature is not checked."""
    envelope = json.loads(receipt)
    return json.loads(base64.b64decode(envelope["payload"]))


def wait_for(condition, what, patience=PATIENCE):
    """Calls `condition` until it gives a true value, and returns that. `what` is for a failure."""
    deadline = time.monotonic() + patience
    while True:
        result = condition()
        if result:
            return result

        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(_POLL_SECONDS)


def missing_options(defaults, given):
    """The words of each option in the dictionary `defaults` that is not among the words `given`."""
    words = []
    for option, value in defaults.items():
        if option not in given:
            words += [option, value]
    return words


@dataclass
class Result:
    """How a command ended, and what it printed."""

    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)


def run(*arguments, stdin="", env=None, cwd=None, without_call=None, timeout=PATIENCE):
    """Runs a kernseal command to its end, and gives its Result whatever its exit code.

    `env` is added to the environment. `without_call` names a system call that is to fail.
    """
    command = [BINARY, *map(str, arguments)]
    if without_call:
        command = [sys.executable, HERE / "without_call.py", without_call, *command]

    done = subprocess.run(
        command,
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        env=os.environ | (env or {}),
        cwd=cwd,
        timeout=timeout,
        check=False,
    )
    return Result(done.returncode, done.stdout, done.stderr)


def _source_file(name, content):
    if isinstance(content, str):
        content = content.encode()
    return service.SourceFile(name=name, content=content)


def submission(source=HONEST, problem="vector_add", **fields):
    """`source` is one file's content, or a dictionary of contents by name."""
    contents = source if isinstance(source, dict) else {"kernel.cu": source}
    files = [_source_file(name, content) for name, content in contents.items()]
    return service.Submission(problem=problem, files=files, **fields)


def bearer(token):
    """The metadata of a call that carries the token, if there is one."""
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
    """Asserts that the block ends in a gRPC error with the code of this name, and this text."""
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


def open_channel(address, ca=None):
    """With `ca`, the path of a certificate, the channel uses TLS."""
    # Without a pool of its own, a channel inherits the back-off of an earlier one to the same port.
    options = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
    if ca:
        return grpc.secure_channel(address, grpc.ssl_channel_credentials(ca.read_bytes()), options)
    return grpc.insecure_channel(address, options)


def _store_of(state, options):
    """The options that name the store of a server with this state folder and these options."""
    if "--database" in options:
        url = options[options.index("--database") + 1]
        return ["--database", url]
    return ["--state", state]


def _serve_command(state, options):
    if "--config" in options:
        # Any other default would override the file.
        defaults = {"--listen": "127.0.0.1:0"}
    else:
        defaults = {"--device": "cpu", "--listen": "127.0.0.1:0", "--drain": "0", "--state": state}

    words = [*missing_options(defaults, options), *options]
    return [BINARY, "serve", *map(str, words)]


class Server:
    """`kernseal serve`, under emulation and on a free port unless the options say otherwise.

    It listens by the time that it is made, or the test fails. Whoever makes it must `stop` it.
    Its standard error goes to the file `log`. With `ca`, the path of a certificate, it is called
    over TLS. A call that the server refuses raises grpc.RpcError. Threads may call at once.
    """

    def __init__(self, state, log, *options, ca=None):
        self.state = state
        self.log = log
        self.ca = ca
        self.token = None
        self.store = _store_of(state, options)

        with log.open("w") as errors:
            self.process = subprocess.Popen(
                _serve_command(state, options),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
            )
        self.address = self._await_address()

        self.channel = open_channel(self.address, ca)
        self.api = service_grpc.EvaluationServiceStub(self.channel)
        self.worker_api = worker_grpc.WorkerServiceStub(self.channel)
        self.board_api = board_grpc.BoardServiceStub(self.channel)

    def _await_address(self):
        """Reads only the first line. The next ones have the URLs of --web and --metrics."""
        ready, _, _ = select.select([self.process.stdout], [], [], PATIENCE)
        line = self.process.stdout.readline() if ready else ""

        if not line.startswith("listening on "):
            self.process.kill()
            pytest.fail(f"the server did not start: {self.log.read_text()}")
        return line.split()[-1]

    def stop(self):
        """Ends it with SIGTERM, and returns its exit code. It may have ended already."""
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

    def limit_file_size(self, size):
        """Its writes beyond that many bytes of a file fail, as on a full disk. None lifts this."""
        _, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
        soft = hard if size is None else size
        resource.prlimit(self.process.pid, resource.RLIMIT_FSIZE, (soft, hard))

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
        """Calls a method of EvaluationService. `fields` are those of its request."""
        request = getattr(service, method + "Request")(**fields)
        return getattr(self.api, method)(request, timeout=timeout, metadata=bearer(self.token))

    def evaluate(self, *arguments, **fields):
        """Waits for the verdict, and returns the evaluation. The arguments go to `submission`."""
        response = self.call("Evaluate", submission=submission(*arguments, **fields))
        return response.evaluation

    def submit(self, *arguments, request_id="", **fields):
        """Returns the evaluation's id at once. The other arguments go to `submission`."""
        message = submission(*arguments, **fields)
        response = self.call("Submit", submission=message, request_id=request_id)
        return response.evaluation.id

    def get(self, id):
        return self.call("GetEvaluation", id=id).evaluation

    def listed(self, **fields):
        """The ids on one page of ListEvaluations, newest first."""
        page = self.call("ListEvaluations", **fields)
        return [evaluation.id for evaluation in page.evaluations]

    def cancel(self, id):
        return self.call("CancelEvaluation", id=id).evaluation

    def watch(self, id):
        """Waits for the evaluation to end, and returns every update of it."""
        return [response.evaluation for response in self.call("WatchEvaluation", id=id)]

    def finished(self, id):
        return self.watch(id)[-1]

    def await_kernel(self, id):
        """Waits until the evaluation has been compiled, and its checks have begun."""
        wait_for(lambda: self.get(id).progress.startswith("checking"), "the kernel to run")

    def run(self, *arguments, **options):
        """A command that uses this server."""
        env = {"KERNSEAL_TOKEN": self.token} if self.token else {}
        env |= options.pop("env", {})

        trust = ["--ca", self.ca] if self.ca else []
        return run(*arguments, "--server", self.address, *trust, env=env, **options)

    def processes(self, program):
        """Those of the server's descendants that run this program."""
        started = descendants(self.process.pid)
        return [process for process in started if process.program() == program]

    def busy_runner(self):
        """Waits for a runner whose kernel spins."""

        def busy_runners():
            runners = self.processes("kernseal-cpu-runner")
            return [runner for runner in runners if runner.cpu_seconds() > _BUSY_SECONDS]

        return wait_for(busy_runners, "a busy runner")[0]


class Worker:
    """`kernseal worker` under emulation, with all its output in the file `log`.

    It may not have reached its server by the time that it is made. Whoever makes it must `kill` it.
    """

    def __init__(self, address, state, log, *options):
        self.log = log

        command = [BINARY, "worker", "--device", "cpu", "--server", address, "--state", state]
        with log.open("w") as output:
            self.process = subprocess.Popen(
                [*command, *options], stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )

    def kill(self):
        self.process.kill()
        self.process.wait()
