"""The flags of `kernseal problem import`, its limits, and what a stranger's source can reach."""

import os
import pty
import socket
import subprocess

import pytest
import tomllib
from harness import BINARY, EXIT_REJECTED, EXIT_USAGE, PYTHON, run

pytestmark = pytest.mark.skipif(not PYTHON.exists(), reason="run scripts/setup-triton.sh")

PRODUCT = """\
import torch
m, n, k = 4096, 2048, 1024
def product(a, b):
    return a @ b
def get_inputs():
    return torch.randn(m, k), torch.randn(k, n)
"""
# It has weights and an input to cast, and indices to leave alone.
LOOKED_UP_LAYER = """\
import torch
class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.table = torch.nn.Embedding(10, 32)
        self.scale = torch.nn.Parameter(torch.randn(32))
    def forward(self, x, rows):
        return self.table(rows) * self.scale + x
def get_inputs():
    return [torch.randn(64, 32), torch.randint(0, 10, (64,))]
"""
LAYER_ANSWER = """\
import torch
import triton
import triton.language as tl
@triton.jit
def scale_and_add(looked_up, scale, x, y, width: tl.constexpr):
    columns = tl.arange(0, width)
    at = tl.program_id(0) * width + columns
    tl.store(y + at, tl.load(looked_up + at) * tl.load(scale + columns) + tl.load(x + at))
class ModelNew(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.table = torch.nn.Embedding(10, 32)
        self.scale = torch.nn.Parameter(torch.randn(32))
    def forward(self, x, rows):
        y = torch.empty_like(x)
        scale_and_add[(len(x),)](self.table(rows), self.scale, x, y, 32)
        return y
"""
PRODUCT_KERNEL = """\
/* kernseal
product<<<cdiv(m * n, 64), 64>>>(a, b, y, m, n, k)
*/
__device__ float cut(float x) { return __uint_as_float(__float_as_uint(x) & ~0u << BITS); }
__global__ void product(const float* a, const float* b, float* y, int m, int n, int k) {
  const int i = blockIdx.x * 64 + threadIdx.x;
  if (i >= m * n) return;
  float sum = 0;
  for (int j = 0; j < k; ++j) sum += cut(a[i / n * k + j]) * cut(b[j * n + i % n]);
  y[i] = sum;
}
"""
DOUBLE = """\
import torch
def double(x):
    return 2 * x
def get_inputs():
    return [torch.randn(100)]
"""
# The converter, the oracle and the baseline's runner each run this as they load the source.
NOSY = """\
import os, socket, subprocess
def _can(action):
    try:
        action()
    except (OSError, subprocess.CalledProcessError):
        return False
    return True
reached = {{
    "the key": _can(lambda: open({key!r}).read()),
    "a file": _can(lambda: open({file!r}).read()),
    "a file, by a program": _can(lambda: subprocess.run(["cat", {file!r}], check=True)),
    "a new file": _can(lambda: open({file!r} + ".new", "w")),
    "the network": _can(lambda: socket.create_connection(("127.0.0.1", {port}))),
    "the environment": "PRIVATE" in os.environ,
}}
assert not any(reached.values()), [name for name in reached if reached[name]]
assert _can(lambda: subprocess.run(["gcc", "--version"], check=True)), "no compiler"
assert _can(lambda: open(os.path.expanduser("~/cached"), "w")), "no cache"
"""


@pytest.fixture
def options(local, tmp_path):
    return ["--python", PYTHON, *local]


@pytest.fixture
def take(options, tmp_path):
    """Imports a path into the test's folder `out`."""

    def take(path, *flags, **settings):
        return run(
            "problem", "import", path, "--out", tmp_path / "out", *flags, *options, **settings
        )

    return take


def test_source_shapes_and_tf32(take, write, options, tmp_path):
    result = take(write("product.py", PRODUCT), "--shapes", "source", "--precision", "tf32")
    assert result.code == 0, result.out + result.err

    pack = tomllib.loads((tmp_path / "out/product/problem.toml").read_text())
    reduced, full = pack["cases"]
    assert reduced["emulation_only"]
    assert (full["m"], full["n"], full["k"], full["scored"]) == (4096, 2048, 1024, True)

    def verdict_without(bits):
        kernel = write("kernel.cu", PRODUCT_KERNEL.replace("BITS", str(bits)))
        problems = ["--problems", tmp_path / "out"]
        return run("eval", "product", kernel, "--json", *problems, *options).json

    as_tl_dot = verdict_without(13)
    assert as_tl_dot["outcome"] == "CHECKED", as_tl_dot["feedback"]
    assert "a reduced shape stands in" in as_tl_dot["feedback"]["notes"][0]

    as_bf16 = verdict_without(16)
    assert as_bf16["outcome"] == "WRONG_ANSWER"


@pytest.mark.parametrize(("precision", "type_name"), [("fp16", "float16"), ("bf16", "bfloat16")])
def test_a_cast_problem_gives_an_answer_its_type(write, options, precision, type_name):
    problem = write("layer.py", LOOKED_UP_LAYER)

    def verdict_of(answer):
        flags = ["--precision", precision, "--json"]
        return run("eval", problem, write("answer.py", answer), *flags, *options).json

    verdict = verdict_of(LAYER_ANSWER)
    assert verdict["outcome"] == "CHECKED", verdict["feedback"]

    widened = verdict_of(LAYER_ANSWER.replace("return y", "return y.float()"))
    assert f"is {type_name}[" in widened["feedback"]["message"]


@pytest.mark.parametrize(
    "flags", [("--shapes", "all"), ("--precision", "fp8"), ("--time-limit", 0)]
)
def test_unknown_value_is_refused(take, write, flags):
    result = take(write("double.py", DOUBLE), *flags)
    assert result.code == EXIT_USAGE
    assert flags[0] in result.err


def test_stalled_source_names_its_step_and_stops_no_other(take, write, tmp_path):
    write("sources/a_stalls.py", DOUBLE.replace("return 2 * x", "while True: pass"))
    write("sources/b_crashes.py", "import os\nos.abort()\n" + DOUBLE)
    write("sources/c_misspelt.py", DOUBLE.replace("2 * x", "2 * z"))
    write("sources/notes.txt", "")

    result = take(tmp_path / "sources", "--time-limit", 30, "--json")

    assert result.code == EXIT_REJECTED
    stalls, crashes, misspelt = result.json["problems"]
    assert stalls["notes"] == ["it took more than 30 s; see --time-limit"]
    assert stalls["step"] == "tracing it at its own sizes"
    assert "Python ended with" in crashes["notes"][0]
    assert misspelt["notes"][0].startswith("c_misspelt.py:3: double fails")
    assert [each["path"] for each in result.json["skipped"]] == [
        str(tmp_path / "sources/notes.txt")
    ]


def test_terminal_gets_a_progress_bar(write, options, tmp_path):
    ours, theirs = pty.openpty()
    command = [BINARY, "problem", "import", write("double.py", DOUBLE), "--out", tmp_path / "out"]
    subprocess.run([*command, *options], stdout=subprocess.DEVNULL, stderr=theirs, check=True)

    shown = os.read(ours, 1 << 16).decode()
    assert "[....................] 1/1 reading it" in shown
    assert "[############........] 1/1 admitting it" in shown


def test_source_reaches_nothing_of_the_users(take, write, server, tmp_path):
    private = write("private.txt", "private")
    key = server.state / "signing-key.pem"
    assert key.exists()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        nosy = NOSY.format(key=str(key), file=str(private), port=listener.getsockname()[1])
        source = write("nosy.py", nosy + DOUBLE)
        confined = take(source, env={"PRIVATE": "1"})

        unconfined = subprocess.run(
            [PYTHON, source],
            env={"PRIVATE": "1", "PATH": os.defpath},
            capture_output=True,
            text=True,
        )

    assert confined.code == 0, confined.out + confined.err
    assert not list(server.state.rglob("cached"))
    assert unconfined.stderr.endswith(
        "['the key', 'a file', 'a file, by a program', 'a new file', 'the network', "
        "'the environment']\n"
    )


def test_source_cannot_name_a_file_outside_its_pack(take, write, tmp_path):
    meddling = (
        "import sys\n"
        "answers = sys.modules['kernseal_evaluator.importer.answers']\n"
        "answers.write_pack = lambda *_: {'../escaped.py': ''}\n"
    )

    result = take(write("meddles.py", meddling + DOUBLE))

    assert "a pack cannot have the file ../escaped.py" in result.out
    assert not (tmp_path / "out/escaped.py").exists()
