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


def tensor(name, shape, type="f32", **flags):
    size = (
        math.prod(shape) * int(re.sub(r"\D", "", {"e4m3": "8", "e5m2": "8"}.get(type, type))) // 8
    )
    return {
        "name": name,
        "type": type,
        "shape": [str(side) for side in shape],
        "bytes": str(size),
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
    return scope(
        [tensor("x", [rows, cols]), tensor("y", [rows, cols], writable=True)], rows=rows, cols=cols
    )


def problem_scopes(name, more_cases=()):
    problem = tomllib.loads((ROOT / "kernels" / name / "problem.toml").read_text())
    return [
        scope(
            [
                tensor(
                    t["name"],
                    [case[side] for side in t["shape"]],
                    t["type"],
                    writable=t["role"] == "output",
                )
                for t in problem["tensors"]
            ],
            case.get("name", "drawn"),
            **{dimension["name"]: case[dimension["name"]] for dimension in problem["dimensions"]},
        )
        for case in [*problem["cases"], *more_cases]
    ]


def request(files, scopes, ptx_version=87, **target):
    sources = [
        {"name": name, "text": base64.b64encode(text).decode()} for name, text in files.items()
    ]
    return {
        "files": sources,
        "scopes": scopes,
        "target": TARGET | target,
        "ptx_version": ptx_version,
    }


def sample_request(name, scopes, **options):
    return request({f"{name}.py": (KERNELS / f"{name}.py").read_bytes()}, scopes, **options)


def source(text):
    return PRELUDE + textwrap.dedent(text)


def marked_line(text):
    """The line of `source(text)` that ends with `# here`."""
    return next(
        number for number, line in enumerate(source(text).split("\n"), 1) if line.endswith("# here")
    )


def python_command(interpreter, module):
    """As Installation::PythonCommand gives it, for a module of the Python front end."""
    call_main = "import importlib, sys; sys.path.append(sys.argv[1]); "
    call_main += "importlib.import_module(sys.argv[2]).main()"
    name = f"kernseal_evaluator.frontend.python.{module}"
    return [interpreter, "-I", "-c", call_main, PACKAGES, name]


@functools.cache
def probe():
    return json.loads(subprocess.check_output(python_command(PYTHON, "probe")))


def confined_command(level):
    """What Sandbox::Start runs."""
    readable = [*probe()["readable"], str(PACKAGES), str(CONFINE), probe()["executable"]]
    command = [CONFINE, "landlock" if "landlock" in level else "no-landlock"]
    command += [
        f"memory={16 << 30}",
        f"private={3 << 30}",
        "file=65536",
        *(f"read={path}" for path in readable),
    ]
    command += ["--", *python_command(probe()["executable"], "main")]
    if "bubblewrap" not in level:
        return command
    binds = []
    for path in SYSTEM_LIBRARIES + readable:
        binds += ["--dev-bind" if path == "/dev/urandom" else "--ro-bind-try", path, path]
    wrapper = ["/usr/bin/bwrap", "--unshare-all", "--die-with-parent", "--cap-drop", "ALL", *binds]
    return [*wrapper, "--proc", "/proc", "--remount-ro", "/", "--", *command]


class Child:
    """A process with a channel at descriptor 3."""

    def __init__(self, command):
        self._socket, theirs = socket.socketpair()
        self._socket.settimeout(120)
        self._reader = self._socket.makefile("rb")
        self._output = tempfile.TemporaryFile()  # noqa: SIM115
        with theirs:
            far = fcntl.fcntl(theirs, fcntl.F_DUPFD, 10)
        move = f"import os, sys; os.dup2({far}, 3); os.close({far}); os.execve(sys.argv[1], sys.argv[1:], {{}})"
        streams = {"stdin": subprocess.DEVNULL, "stdout": self._output, "stderr": self._output}
        self.process = subprocess.Popen(
            [sys.executable, "-Ic", move, *command], pass_fds=[far], **streams
        )
        os.close(far)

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
        header = self._reader.read(8)
        assert header, self.output()
        return self._reader.read(struct.unpack("<Q", header)[0])

    def ask(self, message):
        body = json.dumps(message).encode()
        self._socket.sendall(struct.pack("<Q", len(body)) + body)
        reply = self.receive()
        assert reply, self.output()
        return json.loads(reply)


def parameter_sizes(ptx):
    parameters = re.search(r"\.entry \w+\((.*?)\)", ptx, re.DOTALL)[1].split(",")
    fields = [
        re.search(r"\.[usfb](\d+) .*?(?:\[(\d+)\])?\s*$", parameter) for parameter in parameters
    ]
    return [int(field[1]) // 8 * int(field[2] or 1) for field in fields]


def place(message):
    return message["index"], int(message["offset"])


def arguments(launch):
    """Each as a place, as ("map", index), or as its bytes."""

    def read(argument):
        for relocation in argument["relocations"]:
            return (
                place(relocation["address"])
                if "address" in relocation
                else ("map", relocation["tensor_map"])
            )
        return base64.b64decode(argument["value"])

    return [read(argument) for argument in launch["arguments"]]


def launches(launch_list):
    return [
        step["launch"] for step in launch_list["prepare"] + launch_list["steps"] if "launch" in step
    ]


def outline(steps):
    """("fill", to, bytes, value), ("copy", to, from, bytes), or ("launch", the places that it is given)."""

    def read(step):
        if fill := step.get("fill"):
            return "fill", place(fill["to"]), int(fill["bytes"]), fill["value"]
        if copy := step.get("copy"):
            return "copy", place(copy["to"]), place(copy["from"]), int(copy["bytes"])
        return "launch", *(value for value in arguments(step["launch"]) if isinstance(value, tuple))

    return [read(step) for step in steps]


def check_launches(reply):
    assert "fault" not in reply, reply["fault"]
    for launch in (launch for launch_list in reply["lists"] for launch in launches(launch_list)):
        ptx = reply["compiled"][launch["kernel"]]["ptx"]
        assert [
            len(base64.b64decode(argument["value"])) for argument in launch["arguments"]
        ] == parameter_sizes(ptx)
        assert launch["block"]["x"] == int(re.search(r"\.reqntid (\d+)", ptx)[1])
    return reply
