"""The importer's Python half alone: what it refuses, and how it answers failed admissions."""

import json
import subprocess

import pytest
import tomllib
from harness import BUILD, PYTHON, REPOSITORY

FILES = REPOSITORY / "tests/import_files"

pytestmark = pytest.mark.skipif(not PYTHON.exists(), reason="run scripts/setup-triton.sh")

# Answers each line of JSON with one. What the reader gives goes on to the converter.
SERVE = """
import contextlib, json, sys
sys.path.insert(0, sys.argv[1])
from kernseal_evaluator.importer import answers, reader_main
for line in sys.stdin:
    request = json.loads(line)
    answer = reader_main.answer(request)
    if "source" in answer:
        with contextlib.redirect_stdout(sys.stderr):
            answer = answers.answer(request | answer)
    print(json.dumps(answer), flush=True)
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
    torch.testing.assert_close(compiled(*inputs, **sizes), baseline.baseline(*inputs, **sizes))
    del sys.modules["baseline"], sys.modules["operation"], sys.modules["model"]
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

    def convert(path, attempts=(), **options):
        return ask({"read": path, "entry": "", "options": options, "attempts": attempts})

    return convert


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
    "output is constant": function("a - a + b * 0"),
    "made from memory that it never writes": function("a + torch.empty_like(b)"),
    "output is random": function("a + b * torch.rand_like(b)"),
    "output is not finite": function("(a + b) / 0"),
    "source.py:3: the host reads a tensor's values, which differ": function("a * b.sum().item()"),
    "the host reads a tensor's values": function("a[b > 0]"),
    "the output y is a int": function("3"),
    "torch.complex64": function("torch.complex(a, b)"),
    "a set is among its arguments": function("a * len(b)", "torch.randn(8, 8), {1, 2}"),
    "depends on how ties are decided": function("b.gather(1, (a > 0).int().argsort(1))"),
    "shares its memory": function("a.add_(b)", "torch.randn(2, 64).unbind()"),
    "80 GB is too small": function("a + b", PAIR.replace("512", "100000")),
    "inputs are not random": function("a + b", "torch.ones(8, 8), torch.eye(8)"),
    "it has 513 tensors": function("sum(many)", "[torch.randn(64) for _ in range(512)]", "*many"),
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


def test_unread_input_is_inert(convert, write):
    answer = convert(write("source.py", function("a * 2")))

    assert [tensor.get("inert") for tensor in definition(answer)["tensors"]] == [None, True, None]
    assert "Never read by the source: b." in answer["notes"]


@pytest.mark.parametrize(
    ("body", "batch"),
    [
        ("a + b", ["a", "b", "y"]),
        ("a @ b", ["a", "y"]),
        ("a.softmax(0) + b", []),
        ("(a + b) / a.shape[0]", []),
    ],
)
def test_only_a_true_batch_is_cut(convert, write, body, batch):
    pack = definition(convert(write("source.py", function(body, PAIR.replace("512", "32768")))))

    assert [tensor["name"] for tensor in pack["tensors"] if tensor.get("batch")] == batch
    assert pack["cases"][-1]["pieces"] > 1


def test_side_beyond_an_int_takes_two_dimensions(convert, write):
    source = function("2 * a", "[torch.randn(3_000_000_000)]", "a")

    pack = definition(convert(write("source.py", source)))

    (side,) = pack["tensors"][0]["shape"]
    assert eval(side, pack["cases"][-1]) == 3_000_000_000
    assert max(dimension["max"] for dimension in pack["dimensions"]) < 2**31


def test_tf32_is_only_for_products(convert, write):
    def precision_of(body):
        return definition(convert(write("source.py", function(body)), precision="tf32"))[
            "precision"
        ]

    assert (precision_of("a @ b"), precision_of("a * b")) == ("tf32", "fp32")


def test_dict_results_go_to_their_declared_names(convert, write):
    folder = FILES / "sol/scaled_norm"
    write("workload.jsonl", (folder / "workload.jsonl").read_text())
    declared = json.loads((folder / "definition.json").read_text())
    declared["reference"] += (
        "\nas_tuple = run\n"
        "def run(*arguments):\n"
        "    normed, folded = as_tuple(*arguments)\n"
        "    return {'folded': folded, 'normed': normed}\n"
    )

    def outputs(path):
        tensors = definition(convert(path))["tensors"]
        return {each["name"]: each for each in tensors if each["role"] == "output"}

    assert outputs(write("definition.json", json.dumps(declared))) == outputs(
        folder / "definition.json"
    )


def test_removal_that_admission_cannot_see_is_named(convert, write):
    source = write("source.py", function("(a + b).tanh()"))
    failed = attempt("without the tanh at source.py:3", 0.5)
    failed["margins"] += attempt("without the add at source.py:3", 9)["margins"]

    answer = convert(source, attempts=[failed])

    assert definition(answer)["variants"] == [{"name": "without the add at source.py:3"}]
    assert "Idle on all the inputs that are drawn: the tanh at source.py:3." in answer["notes"]


@pytest.mark.parametrize(
    ("profiles", "kept"),
    [(["plain", "varied_scales"], ["blocked sums"]), (["plain"], ["serial sums", "blocked sums"])],
)
def test_order_is_dropped_only_if_it_blunts_every_profile(convert, write, profiles, kept):
    source = write("source.py", function("(a * b).sum(1)"))
    failed = attempt("inputs rounded to 10 mantissa bits", 0.1, profiles)
    for margin in attempt("serial sums", 0.25, profiles)["margins"]:
        failed["margins"].append(margin | {"honest": True})

    pack = definition(convert(source, attempts=[failed]))

    assert [each["name"] for each in pack["variants"] if each.get("honest")] == kept
    assert pack["rule"] == {"multiple": 32}


@pytest.mark.parametrize(
    ("body", "orders"),
    [
        ("(a * b).var(1)", ["serial sums", "blocked sums"]),
        ("torch.nn.functional.mse_loss(a, b)", ["serial sums", "blocked sums"]),
        ("torch.nn.functional.mse_loss(a, b, reduction='none')", []),
        ("(a + b).reshape(-1, 1).norm(2, dim=1)", []),
    ],
)
def test_only_a_long_sum_gets_other_orders(convert, write, body, orders):
    pack = definition(convert(write("source.py", function(body))))

    assert [each["name"] for each in pack["variants"] if each.get("honest")] == orders


def test_removal_that_barely_fails_costs_no_late_attempt(convert, write):
    source = write("source.py", function("(a + b).tanh()"))
    failed = attempt("without the tanh at source.py:3", 1.5)
    failed["margins"] += attempt("without the add at source.py:3", 9)["margins"]

    def variant_count(attempts):
        return len(definition(convert(source, attempts=attempts))["variants"])

    assert (variant_count([failed]), variant_count([failed] * 3)) == (2, 1)


def test_write_through_data_is_seen(convert, write):
    pack = definition(convert(write("source.py", function("2 * a.data.add_(b)"))))
    assert [tensor["role"] for tensor in pack["tensors"]] == ["inout", "input", "output"]


def test_one_hot_adds_no_host_reads(convert, write):
    body = "(torch.nn.functional.one_hot(a, 8) * b)[:, torch.arange(8) > 2]"
    source = write("source.py", function(body, "torch.randint(8, (64,)), torch.randn(64, 8)"))

    assert "KNOWN = {(63,): [5], (64,): [5]}" in convert(source)["files"]["baseline.py"]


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
    answer = convert(path, attempts=[ignores_x] * 10)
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
