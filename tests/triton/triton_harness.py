"""Plays the worker's part: builds a request, starts the front end and reads its reply."""

import base64
import fcntl
import functools
import json
import math
import os
import re
import socket
import struct
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import tomllib

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
KERNELS = HERE / "kernels"
BUILD = Path(os.environ.get("KERNSEAL_BUILD", ROOT / "build")).resolve()
PACKAGES = BUILD / "share/python"
PYTHON = Path(os.environ.get("KERNSEAL_TRITON_PYTHON", ROOT / ".deps/triton/bin/python"))
CONFINE = BUILD / "libexec/kernseal-confine"

SYSTEM_LIBRARIES = [
    "/usr/lib/x86_64-linux-gnu",
    "/usr/lib64",
    "/lib/x86_64-linux-gnu",
    "/lib64",
    "/etc/ld.so.cache",
]

TARGET = {
    "architecture": "sm_90a",
    "sm_count": 132,
    "max_shared_bytes": 232448,
    "max_scratch_bytes": str(4 << 30),
    "name": "NVIDIA H100",
    "attributes": {"12": 65536, "38": 52428800},
    "memory_bytes": str(80 << 30),
}

PRELUDE = "import torch, triton, triton.language as tl\n"

CHANNEL = 3
LENGTH = struct.Struct("<Q")
REPLY_SECONDS = 120


# Requests


def element_bytes(type):
    if type in ("e4m3", "e5m2"):
        return 1

    bits = int(re.sub(r"\D", "", type))
    return bits // 8


def tensor(name, shape, type="f32", **flags):
    return {
        "name": name,
        "type": type,
        "shape": [str(side) for side in shape],
        "bytes": str(math.prod(shape) * element_bytes(type)),
        **flags,
    }


def scope(tensors, case_name="", **numbers):
    return {
        "case_name": case_name,
        "tensors": tensors,
        "integers": {name: str(value) for name, value in numbers.items() if isinstance(value, int)},
        "reals": {name: value for name, value in numbers.items() if isinstance(value, float)},
        "numbers": list(numbers),
    }


def rows_scope(rows=8, cols=32):
    """The input x and the output y, both f32[rows, cols]."""
    tensors = [tensor("x", [rows, cols]), tensor("y", [rows, cols], writable=True)]
    return scope(tensors, rows=rows, cols=cols)


def case_scope(problem, case):
    tensors = []
    for declared in problem["tensors"]:
        shape = [case[side] for side in declared["shape"]]
        is_output = declared["role"] == "output"
        tensors.append(tensor(declared["name"], shape, declared["type"], writable=is_output))

    dimensions = [dimension["name"] for dimension in problem["dimensions"]]
    numbers = {name: case[name] for name in dimensions}
    return scope(tensors, case.get("name", "drawn"), **numbers)


def problem_scopes(name, more_cases=()):
    """One for each case of a problem in kernels/."""
    definition = ROOT / "kernels" / name / "problem.toml"
    problem = tomllib.loads(definition.read_text())
    return [case_scope(problem, case) for case in [*problem["cases"], *more_cases]]


def request(files, scopes, ptx_version=87, **target):
    """`target` overrides fields of TARGET."""
    sources = []
    for name, text in files.items():
        sources.append({"name": name, "text": base64.b64encode(text).decode()})

    return {
        "files": sources,
        "scopes": scopes,
        "target": TARGET | target,
        "ptx_version": ptx_version,
    }


def sample_request(name, scopes, **options):
    file = f"{name}.py"
    return request({file: (KERNELS / file).read_bytes()}, scopes, **options)


def source_request(text, *scopes, **options):
    """For a main.py of `source(text)`, and by default for one `rows_scope()`."""
    files = {"main.py": source(text).encode()}
    return request(files, scopes or [rows_scope()], **options)


def source(text):
    return PRELUDE + textwrap.dedent(text)


def marked_line(text):
    """The line of `source(text)` that ends with `# here`."""
    lines = source(text).split("\n")
    return next(number for number, line in enumerate(lines, 1) if line.endswith("# here"))


# Processes


def python_command(interpreter, module, call="main()"):
    """As Installation::PythonCommand gives it, for a module of the Python front end."""
    call_main = "import importlib, sys; sys.path.append(sys.argv[1]); "
    call_main += f"importlib.import_module(sys.argv[2]).{call}"
    name = f"kernseal_evaluator.frontend.python.{module}"
    return [interpreter, "-I", "-c", call_main, PACKAGES, name]


@functools.cache
def probe():
    return json.loads(subprocess.check_output(python_command(PYTHON, "probe")))


def confined_command(level):
    """A recorder that is confined as a fork is, and that answers one request."""
    interpreter = probe()["executable"]
    readable = [*probe()["readable"], str(PACKAGES), str(BUILD / "lib"), str(CONFINE), interpreter]

    command = [CONFINE, "landlock" if "landlock" in level else "no-landlock"]
    command += [f"memory={16 << 30}", f"private={3 << 30}", "file=65536"]
    command += [f"read={path}" for path in readable]
    command += ["--", *python_command(interpreter, "main", "load_service().serve()")]

    if "bubblewrap" in level:
        return bubblewrap_command(readable) + command
    return command


def bubblewrap_command(readable):
    command = ["/usr/bin/bwrap", "--unshare-all", "--die-with-parent", "--cap-drop", "ALL"]
    for path in SYSTEM_LIBRARIES + readable:
        option = "--dev-bind" if path == "/dev/urandom" else "--ro-bind-try"
        command += [option, path, path]

    return [*command, "--proc", "/proc", "--remount-ro", "/", "--"]


class Child:
    """A process with a channel at descriptor 3, and no environment. Leaving `with` kills it."""

    def __init__(self, command):
        self._socket, theirs = socket.socketpair()
        self._socket.settimeout(REPLY_SECONDS)
        self._reader = self._socket.makefile("rb")
        self._output = tempfile.TemporaryFile()  # noqa: SIM115

        # Popen cannot choose a descriptor's number, so a small program moves it from a high one.
        with theirs:
            passed = fcntl.fcntl(theirs, fcntl.F_DUPFD, 10)
        move = f"import os, sys; os.dup2({passed}, {CHANNEL}); os.close({passed}); "
        move += "os.execve(sys.argv[1], sys.argv[1:], {})"

        self.process = subprocess.Popen(
            [sys.executable, "-Ic", move, *command],
            pass_fds=[passed],
            stdin=subprocess.DEVNULL,
            stdout=self._output,
            stderr=self._output,
        )
        os.close(passed)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        for resource in (self._reader, self._socket, self._output):
            resource.close()

    def output(self):
        return os.pread(self._output.fileno(), 1 << 16, 0).decode(errors="replace")

    def receive(self):
        header = self._reader.read(LENGTH.size)
        assert header, self.output()

        (length,) = LENGTH.unpack(header)
        return self._reader.read(length)

    def ask(self, message):
        body = json.dumps(message).encode()
        self._socket.sendall(LENGTH.pack(len(body)) + body)

        reply = self.receive()
        assert reply, self.output()
        return json.loads(reply)


# Replies


def parameter_sizes(ptx):
    """In bytes, for the one entry."""
    parameters = re.search(r"\.entry \w+\((.*?)\)", ptx, re.DOTALL)[1]

    sizes = []
    for parameter in parameters.split(","):
        bits, count = re.search(r"\.[usfb](\d+) .*?(?:\[(\d+)\])?\s*$", parameter).groups()
        sizes.append(int(bits) // 8 * int(count or 1))
    return sizes


def place(message):
    """A tensor's index, and an offset in it."""
    return (
        "table"
        if message.get("space") == "SPACE_TABLE"
        else (message["index"], int(message["offset"]))
    )


def read_argument(argument):
    if not argument["relocations"]:
        return base64.b64decode(argument["value"])

    relocation = argument["relocations"][0]
    if "address" in relocation:
        return place(relocation["address"])
    return "map", relocation["tensor_map"]


def arguments(launch):
    """Each as a place, as ("map", index), or as its bytes."""
    return [read_argument(argument) for argument in launch["arguments"]]


def launches(launch_list):
    steps = launch_list["prepare"] + launch_list["steps"]
    return [step["launch"] for step in steps if "launch" in step]


def views_in(values):
    """The place of each view among a library step's values."""
    for value in values:
        if "view" in value:
            yield place(value["view"]["place"])
        yield from views_in(value.get("list", {}).get("items", []))


def outline_step(step):
    if fill := step.get("fill"):
        return "fill", place(fill["to"]), int(fill["bytes"]), fill["value"]
    if copy := step.get("copy"):
        return "copy", place(copy["to"]), place(copy["from"]), int(copy["bytes"])

    if call := step.get("call"):
        return call["name"], *views_in([*call["arguments"], *call["results"]])

    places = [value for value in arguments(step["launch"]) if isinstance(value, tuple)]
    return "launch", *places


def outline(steps):
    """Each as ("fill", to, bytes, value), ("copy", to, from, bytes), or a name and its places.

    The name is "launch", or that of an operator.
    """
    return [outline_step(step) for step in steps]


def check_launches(reply):
    """Checks that there is no fault, and that each launch agrees with its PTX. Gives the reply."""
    assert "fault" not in reply, reply["fault"]

    for launch_list in reply["lists"]:
        for launch in launches(launch_list):
            check_launch(launch, reply["compiled"][launch["kernel"]]["ptx"])
    return reply


def check_launch(launch, ptx):
    sizes = [len(base64.b64decode(argument["value"])) for argument in launch["arguments"]]
    assert sizes == parameter_sizes(ptx)

    required_threads = int(re.search(r"\.reqntid (\d+)", ptx)[1])
    assert launch["block"]["x"] == required_threads
