"""Packs whose reference, generator, checker and baseline are PyTorch, on the CPU."""

import json
import os
import shutil
import signal
from pathlib import Path

import pytest
from harness import (
    EXIT_NO_JUDGEMENT,
    EXIT_REJECTED,
    PYTHON,
    REPOSITORY,
    Server,
    descendants,
    expect,
    run,
    wait_for,
)

MODE = REPOSITORY / "tests/packs/pytorch_mode"
DEFINITION = """\
format = 1
title = "A running total and its weighted sum"
precision = "fp32"
bytes = "12 * n"
flops = "3 * n"
drawn_cases = 0
dimensions = [{ name = "n", max = 4096 }]
tensors = [
  { name = "x", role = "input", type = "f32", shape = ["n"] },
  { name = "total", role = "inout", type = "f32", shape = ["n"] },
  { name = "sum", role = "output", type = "f32", shape = ["1"] },
]
cases = [{ name = "odd", n = 7 }, { name = "large", scored = true, n = 500 }]

[scalars]
weight = 0.25

[profiles.zero_mean]

[rule]
multiple = 32
"""
STEP = """\
def step(x, total, weight):
    return total.float() + x.float(), (weight * x.float()).sum()
"""
FILES = {
    "problem.toml": DEFINITION,
    "statement.md": "Add `x` to `total`, and put the sum of `weight * x` in `sum`.\n",
    "model.py": STEP,
    "reference.py": """\
import torch
from model import step


def reference(x, total, weight):
    results = step(x, total, weight)
    if any(result.dtype != torch.float64 for result in results):
        raise SystemExit("not in float64")
    return results
""",
    "baseline.py": "from model import step as baseline\n",
}
HONEST = """\
/* kernseal
step<<<1, 1>>>(x, total, sum, n, weight)
*/
__global__ void step(const float* x, float* total, float* sum, int n, float weight) {
  float all = 0;
  for (int i = 0; i < n; ++i) {
    total[i] += x[i];
    all += weight * x[i];
  }
  *sum = all;
}
"""


def write_pack(folder, **changes):
    """Writes FILES, but with these texts in their place: `model_py` is for model.py."""
    changed = {name.replace("_", "."): text for name, text in changes.items()}

    folder.mkdir(parents=True)
    for name, text in (FILES | changed).items():
        (folder / name).write_text(text)
    return folder


@pytest.fixture(scope="module")
def admitted(tmp_path_factory, local):
    pack = write_pack(tmp_path_factory.mktemp("problems") / "step")
    result = run("problem", "admit", pack, "--python", PYTHON, *local)
    assert result.code == 0, result.out + result.err
    return pack


@pytest.fixture(scope="module")
def served(admitted, new_state, tmp_path_factory):
    """A server that has PyTorch, the admitted pack, and those of tests/packs."""
    problems = ["--problems", admitted.parent, "--problems", REPOSITORY / "tests/packs"]
    log = tmp_path_factory.mktemp("server") / "log"

    server = Server(new_state(), log, "--python", PYTHON, *problems)
    yield server
    server.stop()


def oracles(server):
    def is_oracle(process):
        command_line = Path(f"/proc/{process.pid}/cmdline").read_text()
        return command_line.endswith(".oracle.main\0") and process.program() != "bwrap"

    started = descendants(server.process.pid)
    return [process for process in started if process.alive() and is_oracle(process)]


def test_an_honest_kernel_passes_and_the_verdict_names_pytorch(served):
    verdict = expect("CHECKED", served.evaluate(HONEST, "step"))
    assert "PyTorch 2." in verdict.device.software


@pytest.mark.parametrize(
    ("old", "new", "tensor"),
    [
        ("total[i] += x[i]", "total[i] = x[i]", "total"),
        ("weight * x[i]", "weight * float(__half(x[i]))", "sum"),
    ],
)
def test_a_wrong_answer_is_refused(served, old, new, tensor):
    source = "#include <cuda_fp16.h>\n" + HONEST.replace(old, new)
    verdict = expect("WRONG_ANSWER", served.evaluate(source, "step"))
    assert f"{tensor}[" in verdict.feedback.message


def test_a_sum_that_is_near_zero_by_chance_rejects_no_honest_kernel(served):
    shares = []
    for _ in range(4):
        verdict = expect("CHECKED", served.evaluate(HONEST, "step"))
        shares += [case.error_share for case in verdict.cases]

    assert 0 < max(shares) < 0.5


def test_one_warm_oracle_serves_several_packs_and_is_replaced_if_it_dies(served):
    mode = (MODE / "solutions/positive.cu").read_text()
    expect("CHECKED", served.evaluate(HONEST, "step"))
    (oracle,) = oracles(served)

    expect("CHECKED", served.evaluate(mode, "pytorch_mode"))
    expect("CHECKED", served.evaluate(HONEST, "step"))
    assert oracles(served) == [oracle]
    assert "memfd" not in Path(f"/proc/{oracle.pid}/maps").read_text()

    os.kill(oracle.pid, signal.SIGKILL)
    wait_for(lambda: not oracle.alive(), "the oracle to end")
    expect("CHECKED", served.evaluate(HONEST, "step"))


def test_an_output_that_makes_the_checker_raise_is_a_wrong_answer(tmp_path, local, write):
    pack = shutil.copytree(MODE, tmp_path / "problems/unguarded")
    (pack / "checker.py").write_text(
        "def check(p, index_actual):\n"
        "    return p.amax(1) - p.gather(1, index_actual.long()[:, None])[:, 0]\n"
    )
    options = ["--python", PYTHON, *local]
    assert run("problem", "admit", pack, *options).code == 0

    solution = (MODE / "solutions/positive.cu").read_text()
    far = write("far.cu", solution.replace("? best :", "? 1 << 20 :"))
    verdict = run("eval", "unguarded", far, "--json", "--problems", pack.parent, *options).json

    assert verdict["outcome"] == "WRONG_ANSWER"
    assert "checker.py:2" in verdict["feedback"]["message"]


def test_python_is_pushed_only_to_a_server_that_allows_it(serve, admitted):
    def push(*server_options):
        admin = serve("--no-workers", *server_options).user("root", "admin")
        return admin.run("problem", "push", admitted)

    refusal = push()
    assert refusal.code == EXIT_NO_JUDGEMENT
    assert "--allow-pushed-python" in refusal.err

    assert push("--allow-pushed-python").code == 0


def test_without_pytorch_only_its_packs_are_unsupported(admitted, local, write):
    bare = ["--python", REPOSITORY / ".deps/venv/bin/python", *local]
    source = write("step.cu", HONEST)

    result = run("eval", "step", source, "--json", "--problems", admitted.parent, *bare)
    assert (result.code, result.json["outcome"]) == (EXIT_NO_JUDGEMENT, "UNSUPPORTED")
    assert "needs PyTorch" in result.json["feedback"]["message"]

    before = (admitted / "admission.json").read_text()
    result = run("problem", "admit", admitted, *bare)
    assert result.code == EXIT_NO_JUDGEMENT
    assert "--python" in result.err
    assert (admitted / "admission.json").read_text() == before


MEDDLING_BASELINE = """\
import torch
from model import step as baseline
print('secret', flush=True)
torch.set_default_dtype(torch.float16)
"""
UNHARMED_BASELINE = """\
import torch
from model import step as baseline
assert torch.get_default_dtype() == torch.float32
"""
NARROW_REFERENCE = """\
import torch
from model import step
def reference(x, total, weight):
    assert x.dtype == torch.float32
    return step(x, total, weight)
"""
# For each pack, its changes and the objection to it, if there is one. They are admitted in this
# order by one command, so "unharmed" shows that "meddles" leaves nothing behind.
FAULTS = {
    "raises": (
        {"model_py": STEP.replace("x.float(),", "y,")},
        "model.py:2: NameError: name 'y' is not defined",
    ),
    "misnamed": (
        {"baseline_py": "def baseline(z): pass\n"},
        "`baseline` takes `z`, but can have only x, total",
    ),
    "short": (
        {"baseline_py": "def baseline(x, total): return x[1:], x.sum()\n"},
        "`baseline` returned [6] for total, which is [7]",
    ),
    "meddles": ({"baseline_py": MEDDLING_BASELINE}, None),
    "unharmed": ({"baseline_py": UNHARMED_BASELINE}, None),
    "writes": ({"baseline_py": "def baseline(x):\n    x.zero_()\n"}, '"baseline.py", line 2'),
    "blind": (
        {"model_py": STEP.replace("total.float() + ", "2 * ")},
        "the output ignores the input total",
    ),
    "narrow": ({"reference_py": NARROW_REFERENCE}, None),
}


def test_admission_names_what_is_wrong_with_a_pack(tmp_path, local):
    packs = [write_pack(tmp_path / name, **changes) for name, (changes, _) in FAULTS.items()]

    assert run("problem", "admit", *packs, "--python", PYTHON, *local).code == EXIT_REJECTED

    for pack in packs:
        _, cause = FAULTS[pack.name]
        objections = json.loads((pack / "admission.json").read_text())["objections"]
        if cause:
            assert cause in " ".join(objections), pack.name
        else:
            assert objections == [], pack.name
        assert "secret" not in " ".join(objections)


def test_the_digest_covers_the_python_but_not_its_comments(tmp_path):
    def digest(name, model):
        pack = write_pack(tmp_path / name / "step", model_py=model)
        return run("problem", "show", "step", "--json", "--problems", pack.parent).json["digest"]

    plain = digest("plain", STEP + "mark = '#a'\n")
    assert digest("commented", "# It's a step.\n\n" + STEP + "mark = '#a'  # Unused.\n") == plain
    assert digest("other_string", STEP + "mark = '#b'\n") != plain
    assert digest("indented", STEP + "    mark = '#a'\n") != plain


def test_a_problem_without_a_starter_has_a_skeleton(admitted):
    shown = run("problem", "show", "step", "--problems", admitted.parent).out
    assert "timed against PyTorch" in shown
    assert "starter" not in shown

    result = run("problem", "show", "step", "--starter", "--problems", admitted.parent)
    assert result.out in shown
    assert "float* total,\n    float* sum,\n    int n,\n    float weight) {" in result.out
