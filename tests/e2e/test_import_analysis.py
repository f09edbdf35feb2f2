"""The importer's Python half alone: what it refuses, and how it answers failed admissions."""

import json
import subprocess

import pytest
import tomllib
from harness import BUILD, PYTHON, REPOSITORY

FILES = REPOSITORY / "tests/import_files"

pytestmark = pytest.mark.skipif(not PYTHON.exists(), reason="run scripts/setup-triton.sh")

# Answers each line of JSON with one.
SERVE = """
import json, sys
sys.path.insert(0, sys.argv[1])
from kernseal_evaluator.importer.answers import answer
for line in sys.stdin:
    print(json.dumps(answer(json.loads(line))), flush=True)
"""
# Compiles the baseline of each pack, and checks it on the first case.
COMPILE = """
import sys, tomllib, torch
for folder in sys.argv[1:]:
    sys.path.insert(0, folder)
    import baseline
    pack = tomllib.load(open(folder + "/problem.toml", "rb"))

    case = pack["cases"][0]
    sizes = {dimension["name"]: case[dimension["name"]] for dimension in pack["dimensions"]}
    inputs = []
    for tensor in pack["tensors"][:-1]:
        shape = [int(sizes.get(side, side)) for side in tensor["shape"]]
        inputs.append(torch.randn(shape))

    baseline.setup(**sizes)
    compiled = torch.compile(baseline.baseline, backend="eager", fullgraph=True)
    torch.testing.assert_close(compiled(*inputs), baseline.baseline(*inputs))
    del sys.modules["baseline"], sys.modules["model"]
"""
PAIR = "torch.randn(512, 512), torch.randn(512, 512)"


@pytest.fixture(scope="module")
def ask():
    """Sends the importer a request, and gives its answer. One process serves all these tests."""
    command = [PYTHON, "-I", "-c", SERVE, BUILD / "share/python"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes) as process:

        def ask(request):
            print(json.dumps(request, default=str), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield ask


@pytest.fixture
def convert(ask):
    """Asks for the pack of the source at a path."""
    defaults = {
        "name": "problem",
        "entry": "",
        "max_bytes": 0,
        "compile": False,
        "emulated": True,
        "attempts": [],
    }

    return lambda path, **request: ask(defaults | request | {"path": path})


def function(body, inputs=PAIR, parameters="a, b"):
    """A source with one function, which returns `body`."""
    return f"""\
import torch
def f({parameters}):
    return {body}
def get_inputs():
    return {inputs}
"""


def definition(answer):
    assert "files" in answer, answer
    return tomllib.loads(answer["files"]["problem.toml"])


def attempt(member, share, profiles=("plain", "varied_scales")):
    """A failed admission, in which a wrong answer had only this share of the allowed error."""
    margins = [
        {"case": "small", "profile": profile, "member": member, "honest": False, "share": share}
        for profile in profiles
    ]
    return {"objections": [f"{member} passes"], "margins": margins}


REFUSALS = {
    "not valid Python: SyntaxError": "def get_inputs(:",
    "does not define get_inputs": "def f(x): return x",
    "No module named 'absent'": "import absent\n" + function("a + b"),
    "cannot be loaded: SystemExit": "print('noise')\nraise SystemExit\n" + function("a + b"),
    "f fails on its example inputs": function("a @ b[1:]"),
    "ignores the input b": function("a * 2"),
    "output is random": function("a + b * torch.rand_like(b)"),
    "output is not finite": function("(a + b) / 0"),
    "CUDA graph cannot capture": function("a * b.sum().item()"),
    "the host reads a tensor's values": function("a[b > 0]"),
    "the output y is a int": function("3"),
    "torch.complex64": function("torch.complex(a, b)"),
    "nested in one": function("a + b[0]", "torch.randn(8, 8), [torch.randn(8, 8)]"),
    "inputs are not random": function("a + b", "torch.ones(8, 8), torch.eye(8)"),
    "it has 17 tensors": function("sum(many)", "[torch.randn(64) for _ in range(16)]", "*many"),
    "cannot be shrunk": function("(a + b).view(4096, 4096)", PAIR.replace("512", "4096")),
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_refusal_names_its_cause(convert, write, cause):
    answer = convert(write("source.py", REFUSALS[cause]))
    assert cause in answer["refusal"]


def test_listing_gives_unique_names_and_skips_other_files(ask, write, tmp_path):
    for name in (
        "a/10 op!.py",
        "a/9_op.py",
        "b/9_op.py",
        f"{'x' * 70}1.py",
        f"{'x' * 70}2.py",
        ".hidden/op.py",
    ):
        write(name, function("a + b"))
    write("helper.py", "")
    write("solution.json", "{}")

    names = [source["name"] for source in ask({"list": tmp_path})["sources"]]
    assert names == ["a-9_op", "10_op", "b-9_op", "x" * 64, "x" * 62 + "-2"]
    assert "no file or folder" in ask({"list": tmp_path / "absent"})["error"]


def test_reserved_names_are_avoided(convert, write):
    source = write("source.py", function("y + float", parameters="y, float"))
    pack = definition(convert(source))
    assert [tensor["name"] for tensor in pack["tensors"]] == ["y", "float_1", "out"]


def test_fixed_sizes_change_only_for_emulation(convert):
    path = FILES / "flashinfer/definitions/gemm/projection.json"

    for_emulation = definition(convert(path))
    for_a_gpu = definition(convert(path, emulated=False))

    assert {"N", "K"} <= for_emulation["cases"][0].keys()
    assert [dimension["name"] for dimension in for_a_gpu["dimensions"]] == ["M"]


def test_stored_integers_are_refused(convert, write):
    write("workload.jsonl", (FILES / "flashinfer/workloads/gemm/projection.jsonl").read_text())
    text = (FILES / "flashinfer/definitions/gemm/projection.json").read_text()
    of_integers = write("definition.json", text.replace("float16", "int32"))

    answer = convert(of_integers)

    assert "integers of tokens come from a safetensors file" in answer["refusal"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"rows": 8192', '"rows": 8192.0', None),
        ('"rows": 8192', '"rows": "8192"', 'the axis rows is "8192", but must be a whole number'),
        ('"rows": 8192', '"rows": NaN', "the axis rows is NaN"),
        ('"rows": 8192', '"rows": 8192,', "workload.jsonl:2: it is not JSON"),
        ('"value": 0.5', '"value": null', "the scalar eps is null"),
        ('{"type": "random"}', "{}", "the key 'type' is missing"),
    ],
)
def test_faulty_workload_is_named(convert, write, old, new, cause):
    folder = FILES / "sol/scaled_norm"
    workload = (folder / "workload.jsonl").read_text()
    write("workload.jsonl", workload.replace(old, new))
    copy = write("definition.json", (folder / "definition.json").read_text())

    answer = convert(copy)

    if cause:
        assert cause in answer["refusal"]
    else:
        unchanged = convert(folder / "definition.json")
        assert definition(answer)["cases"] == definition(unchanged)["cases"]


@pytest.mark.parametrize(("share", "multiple"), [(0.9, 16), (0.4, 8), (0.1, 32)])
def test_multiple_falls_only_as_far_as_helps(convert, share, multiple):
    failed = attempt("inputs rounded to 10 mantissa bits", share)

    answer = convert(FILES / "kernelbench/softmax.py", attempts=[failed])

    assert definition(answer)["rule"] == {"multiple": multiple}
    mentions_clustered = any("clustered" in note for note in answer["notes"])
    assert mentions_clustered == (multiple == 32)


def test_only_a_weight_becomes_inert(convert):
    path = FILES / "kernelbench/conv_norm.py"

    ignores_gain = attempt("the answer for another gain", 0.1)
    pack = definition(convert(path, attempts=[ignores_gain]))
    inert = [tensor["name"] for tensor in pack["tensors"] if tensor.get("inert")]
    assert inert == ["conv_bias", "gain"]

    ignores_x = attempt("the answer for another x", 0.1)
    answer = convert(path, attempts=[ignores_x] * 4)
    assert "the answer for another x passes" in answer["refusal"]


def test_weak_profile_is_left_out(convert):
    failed = attempt("zeros in y", 0.5, ["varied_scales"])

    answer = convert(FILES / "kernelbench/softmax.py", attempts=[failed] * 3)

    assert list(definition(answer)["profiles"]) == ["plain"]
    assert "varied_scales is left out" in answer["notes"][-1]


def test_baselines_of_two_packs_compile_whole_in_one_process(convert, write, tmp_path):
    for name in ("relu", "conv_norm"):
        answer = convert(FILES / f"kernelbench/{name}.py")
        for file, text in answer["files"].items():
            write(f"{name}/{file}", text)

    command = [PYTHON, "-I", "-c", COMPILE, tmp_path / "relu", tmp_path / "conv_norm"]
    subprocess.run(command, check=True)
