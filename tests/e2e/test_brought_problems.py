"""Problems that submitters bring as a Python file, and the functions that answers may define."""

import json

import pytest
from harness import EXIT_REJECTED, PYTHON, REPOSITORY, expect, refused, run

pytestmark = pytest.mark.skipif(not PYTHON.exists(), reason="run scripts/setup-triton.sh")

PARTS = (REPOSITORY / "tests/answers/layer/parts.py").read_text()

PROBLEM = """
import torch

def squash(x):
    return torch.tanh(x)

def get_inputs():
    return [torch.randn(8, 40)]
"""
ANSWER = PARTS + "\ndef squash(x):\n    return ops.own_tanh(x)\n"

TASK = """
files:
  - {name: submission.py, source: "@SUBMISSION@"}
  - {name: reference.py, source: reference.py}
tests:
  - {size: 8, seed: 1}
benchmarks:
  - {size: 300, seed: 2}
"""
TASK_REFERENCE = """
import torch

def generate_input(size, seed):
    return torch.randn(size), torch.randn(size), torch.empty(size)

def ref_kernel(data):
    a, b, out = data
    out[...] = torch.tanh(a - b)
    return out
"""
CUSTOM_KERNEL = """
from task import input_t, output_t

def custom_kernel(data: input_t) -> output_t:
    a, b, out = data
    return ops.own_tanh(a - b)
"""

DEFINITION = {
    "name": "scaled_tanh",
    "axes": {"size": {"type": "var"}},
    "inputs": {
        "x": {"shape": ["size"], "dtype": "float32"},
        "gain": {"shape": None, "dtype": "float32"},
    },
    "outputs": {"y": {"shape": ["size"], "dtype": "float32"}},
    "reference": "import torch\ndef run(x, gain):\n    return gain * torch.tanh(x)\n",
}
WORKLOAD = {
    "axes": {"size": 300},
    "inputs": {"x": {"type": "random"}, "gain": {"type": "scalar", "value": 1.5}},
}
RETURNING = "\ndef run(x, gain):\n    return gain * ops.own_tanh(x)\n"
WRITING = "\ndef run(x, gain, y):\n    ops.scale(ops.own_tanh(x), y, gain, x.numel())\n"


def bring(server, text=PROBLEM):
    file = {"name": "squash.py", "content": text.encode()}
    return server.call("ImportProblem", source={"file": file}).problem


def test_a_fleet_imports_once_for_a_token_that_may_bring_problems(serve, work, write):
    server = serve("--no-workers")
    worker = work(server, "--python", PYTHON)
    made = run("token", "create", "ada", "--may-bring-problems", *server.store)
    trusted = server.using(made.out.strip())

    with refused("PERMISSION_DENIED", "--may-bring-problems"):
        bring(server.user("bob"))
    problem = bring(trusted)

    # It outlives the worker that imported it, and the server.
    worker.kill()
    server.stop()
    again = serve("--no-workers", state=server.state).using(trusted.token)
    assert bring(again).digest == problem.digest
    assert problem.name not in [each.name for each in again.call("ListProblems").problems]

    work(again, "--python", PYTHON)
    expect("CHECKED", again.evaluate({"answer.py": ANSWER}, problem.name))


def test_a_source_that_cannot_be_imported_is_an_error_and_no_verdict(pytorch):
    with refused("INVALID_ARGUMENT", "ZeroDivisionError"):
        bring(pytorch, PROBLEM.replace("torch.tanh(x)", "1 / 0"))


def test_eval_takes_a_file_and_its_failure_can_be_replayed(local, write, tmp_path):
    wrong = write("wrong.py", ANSWER.replace("tanhf", "sinf"))
    options = ["--json", "--python", PYTHON, *local]
    receipt = tmp_path / "receipt.json"

    judged = run("eval", write("squash.py", PROBLEM), wrong, "--receipt", receipt, *options)
    replayed = run("replay", receipt, wrong, *options)

    assert (judged.code, judged.json["outcome"]) == (EXIT_REJECTED, "WRONG_ANSWER")
    assert replayed.json["failure"] == judged.json["failure"]


def test_the_entry_points_of_gpu_mode_and_sol_execbench(local, serve, write, tmp_path):
    write("sources/difference/task.yml", TASK)
    write("sources/difference/reference.py", TASK_REFERENCE)
    write("sources/scaled_tanh/definition.json", json.dumps(DEFINITION))
    write("sources/scaled_tanh/workload.jsonl", json.dumps(WORKLOAD))

    packs = tmp_path / "packs"
    options = ["--out", packs, "--libraries", "allowed", "--python", PYTHON, *local]
    imported = run("problem", "import", tmp_path / "sources", *options)
    assert imported.code == 0, imported.out + imported.err

    server = serve("--problems", packs, "--python", PYTHON)
    expect("CHECKED", server.evaluate({"submission.py": PARTS + CUSTOM_KERNEL}, "difference"))
    for entry_point in (RETURNING, WRITING):
        expect("CHECKED", server.evaluate({"main.py": PARTS + entry_point}, "scaled_tanh"))
