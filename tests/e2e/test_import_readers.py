"""The importer's reader alone: what it lists, what it refuses, and what its programs compute."""

import json
import os
import random
import shutil
import struct
import subprocess
import textwrap
from contextlib import contextmanager

import pytest
from harness import BUILD, PYTHON, REPOSITORY

FILES = REPOSITORY / "tests/reader_files"

pytestmark = pytest.mark.skipif(not PYTHON.exists(), reason="run scripts/setup-triton.sh")

# Answers each line of JSON with one, as the reader would. Further arguments are absent packages.
READER = """
import json, sys
sys.path.insert(0, sys.argv[1])
sys.modules.update(dict.fromkeys(["torch", *sys.argv[2:]]))
from kernseal_evaluator.importer.reader_main import answer
for line in sys.stdin:
    print(json.dumps(answer(json.loads(line)), allow_nan=False), flush=True)
"""
# Runs a source as the converter would, and then code that sets `result`.
RUNNER = """
import json, os, sys, torch
sys.path.insert(0, sys.argv[1])
from kernseal_evaluator.importer.refusal import blaming
from kernseal_evaluator.importer.source import Source
for line in sys.stdin:
    request = json.loads(line)
    source = Source(**request["source"])
    try:
        with torch.device(request["device"]), blaming("it fails"):
            names = source.load(source.workloads[0] | request["sizes"])
            get_inputs = names.get("_get_inputs") or names["get_inputs"]
            inputs = get_inputs()
            output = names[source.entry](*inputs)
            exec(request["code"])
    except Exception as error:
        result = {"error": str(error), "place": source.place_of(error)}
    print(json.dumps(result), flush=True)
"""
DOUBLE = """\
import torch
rows = 64
def double(x):
    return 2 * x
def get_inputs():
    return [torch.randn(rows)]
"""
SHAPE = "result = list(output.shape)"


@contextmanager
def serving(program, *arguments):
    command = [PYTHON, "-I", "-B", "-c", program, BUILD / "share/python", *arguments]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes) as process:

        def ask(**request):
            print(json.dumps(request, default=str), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        try:
            yield ask
        finally:
            process.kill()


@pytest.fixture(scope="module")
def ask():
    with serving(READER) as ask:
        yield ask


@pytest.fixture
def read(ask):
    def read(path, entry=""):
        answer = ask(read=path, entry=entry)
        assert "source" in answer, answer
        return answer["source"]

    return read


@pytest.fixture(scope="module")
def run():
    with serving(RUNNER) as ask:

        def run(source, code=SHAPE, device="cpu", **sizes):
            return ask(source=source, code=textwrap.dedent(code), device=device, sizes=sizes)

        yield run


@pytest.fixture
def tasks(tmp_path):
    return shutil.copytree(FILES / "tasks", tmp_path / "files/tasks")


@pytest.fixture
def paged(tmp_path):
    """A definition with its safetensors file."""
    folder = shutil.copytree(FILES / "paged", tmp_path / "paged")
    write_integers(tmp_path / "blob/tables.safetensors", four=[8, 0, 3, 3], none=[])
    return folder / "definition.json"


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def write_integers(path, **vectors):
    """A safetensors file of int32 vectors."""
    header = {}
    content = b""
    for key, values in vectors.items():
        start = len(content)
        content += struct.pack(f"<{len(values)}i", *values)
        header[key] = {
            "dtype": "I32",
            "shape": [len(values)],
            "data_offsets": [start, len(content)],
        }

    encoded = json.dumps(header).encode()
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(struct.pack("<Q", len(encoded)) + encoded + content)


def test_every_file_is_a_source_or_used_or_skipped(ask, write, tasks, paged, tmp_path):
    write("double.py", DOUBLE)
    write("helper.py", "")
    write("notes.txt", "")
    write("broken.json", "{")
    write("answer.json", "{}")
    write("stray.jsonl", "")
    write(".git/a/double.py", DOUBLE)
    write("paged/reference.py", DOUBLE)
    write("files/tasks/blend_py/submission.py", DOUBLE)
    (tmp_path / "dangling.py").symlink_to("absent.py")
    (tmp_path / "disguised.py").symlink_to("notes.txt")
    (tmp_path / "loop").symlink_to(".")
    (tmp_path / "wide.py").write_text(DOUBLE, encoding="utf-16")
    os.mkfifo(tmp_path / "pipe.py")

    answer = ask(list=tmp_path)

    names = [source["name"] for source in answer["sources"]]
    assert names == ["double", "blend_py", "fp4_product", "paged_gather"]

    causes = {os.path.relpath(each["path"], tmp_path): each["cause"] for each in answer["skipped"]}
    expected = {
        ".git": "hidden",
        "answer.json": "not a definition",
        "broken.json": "not valid JSON",
        "dangling.py": "broken link",
        "disguised.py": "link to another kind of file",
        "files/tasks/blend_py/submission.py": "in a task's folder",
        "helper.py": "does not define get_inputs",
        "loop": "link to a folder",
        "notes.txt": "not a .py file",
        "paged/reference.py": "has its own reference",
        "pipe.py": "not a regular file",
        "stray.jsonl": "no definition takes",
        "wide.py": "not in UTF-8",
    }
    assert causes.keys() == expected.keys()
    for name, cause in expected.items():
        assert cause in causes[name]


def test_folder_without_sources_says_what_it_skipped(ask, write, tmp_path):
    write("broken.json", "{")

    assert "skipped broken.json: it is not valid JSON" in ask(list=tmp_path)["error"]
    assert "no file or folder" in ask(list=tmp_path / "absent")["error"]


def test_tasks_of_one_name_are_told_apart(ask, tasks):
    shutil.copytree(tasks, tasks.with_name("again"))

    names = [source["name"] for source in ask(list=tasks.parent)["sources"]]

    assert names == ["again-blend_py", "again-fp4_product", "tasks-blend_py", "tasks-fp4_product"]


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbfdef get_inputs(): ...\n" + DOUBLE.encode(),
        DOUBLE.replace("\n", "\r\n").encode(),
        b"# coding: latin-1\n# caf\xe9\n" + DOUBLE.encode(),
    ],
    ids=["byte-order mark", "CRLF", "coding line"],
)
def test_encodings_are_ordinary(ask, read, run, tmp_path, content):
    (tmp_path / "double.py").write_bytes(content)

    (listed,) = ask(list=tmp_path)["sources"]

    assert run(read(listed["path"])) == [64]


@pytest.mark.parametrize(
    ("content", "refusal"),
    [
        (DOUBLE.encode() + b"def broken(:\n", "layer.py:7: it is not valid Python: SyntaxError"),
        (DOUBLE.encode() + b"return 1\n", "layer.py:7: it is not valid Python"),
        (DOUBLE.encode() + b"# caf\xe9\n", "layer.py:7: it is not in UTF-8"),
        (DOUBLE.encode() + b"if rows:\n    from math import *\n", "layer.py:8, once it is within"),
        (DOUBLE.encode() + b"def other(x): ...\n", "layer.py: choose one of double, other"),
        (b"def f(x): ...\n", "layer.py: it does not define get_inputs"),
        (DOUBLE.encode() + b"#" * 2**20, "layer.py: it is larger than 1 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_faulty_python_is_named(ask, tmp_path, content, refusal):
    (tmp_path / "layer.py").write_bytes(content)
    assert ask(read=tmp_path / "layer.py", entry="")["refusal"].startswith(refusal)


def test_reader_executes_nothing(read, write, tmp_path):
    witness = tmp_path / "witness"
    costly = "huge = 9**9**9\nwide = 1 << 10**12\nlong = 'a' * 10**12\nsmall = 2**4 * 3\n"

    source = read(write("layer.py", DOUBLE + costly + f"open({str(witness)!r}, 'w')\n"))

    assert source["workloads"] == [{"rows": 64, "small": 48}]
    assert not witness.exists()


def test_error_has_the_users_place(read, run, write):
    faulty = DOUBLE.replace(
        "    return 2 * x\n",
        "    # A comment, and then a blank line.\n\n    return _inner(\n        x)\n"
        "def _inner(x):\n    if x.dim():\n        return torch.tensor(1, dtype=x)\n",
    )

    failure = run(read(write("layer.py", faulty)))

    assert failure["place"] == "layer.py:10"


def test_sizes_in_repeated_lists_shrink(read, run, write):
    text = DOUBLE.replace("rows = 64", "sides = [64] * 2").replace("(rows)", "(sides)")

    source = read(write("layer.py", text))

    assert source["shrinkable"] == ["sides_0"]
    assert run(source, sides_0=3) == [3, 3]


@pytest.mark.parametrize(
    "statements",
    [
        "x = double(*get_inputs())\nassert x.sum().item() != 0\n",
        "rates = [rate.item() for rate in torch.linspace(0, 1, 4)]\n",
        "torch.cuda.synchronize()\ntorch.ones(2).cuda().cpu()\n",
        "torch.rand(2, generator=torch.Generator('cuda').manual_seed(1))\n",
        "assert 'cuda' != 'cpu' and torch.ones(2, device='cuda').dim() == 1\n",
        "def _count():\n    global calls\n    calls = 1\n_count()\nassert calls\n",
        "import dataclasses\n@dataclasses.dataclass\nclass _Options:\n    width: 'int'\n",
    ],
)
def test_ordinary_code_runs_on_the_meta_device(read, run, write, statements):
    assert run(read(write("layer.py", DOUBLE + statements)), device="meta") == [64]


def test_count_of_layers_is_no_size(read, run, write):
    text = textwrap.dedent("""
        import torch
        class Model:
            def __init__(self, width=32):
                num_layers = [6, 32]
                self.numbers = [width, *num_layers, 32]
        def get_inputs():
            return []
    """)
    source = read(write("source.py", text))

    assert run(source, "result = output.numbers", width_32=4, size_32=8) == [4, 6, 32, 8]


def test_task_is_read(read, tasks):
    source = read(tasks / "blend_py")

    assert source == read(tasks / "blend_py/task.yml") == read(tasks / "blend_py/reference.py")
    assert source["description"] == "Blend two matrices."
    assert source["arguments"] == ["left", "right", "chosen"]
    assert source["shrinkable"] == ["rows", "columns"]
    assert source["workloads"] == [
        {"rows": 128, "columns": 32, "share": 0.25},
        {"rows": 256, "columns": 64, "share": 0.75},
    ]

    notes = " ".join(source["notes"])
    assert "2 of the task's 3 benchmarks are kept: those with law = 'normal'" in notes
    assert "does not use them: transposed, result" in notes


def test_task_computes_its_reference_and_changes_no_setting(read, run, tasks):
    source = read(tasks / "blend_py")
    check = """
        left, right, chosen = inputs
        result = {
            "right": torch.equal(output, torch.where(chosen, 2 * left, right + 100)),
            "repeats": torch.equal(left, get_inputs()[0]),
            "changed": torch.are_deterministic_algorithms_enabled()
            or torch.backends.cudnn.benchmark
            or "BLEND_WAS_HERE" in os.environ,
        }
    """

    assert run(source, device="meta") == [128, 32]
    assert run(source, check, rows=6) == {"right": True, "repeats": False, "changed": False}


@pytest.mark.parametrize(
    ("imports", "call"),
    [("import utils", "utils.amplified"), ("from utils import *", "amplified")],
)
def test_error_in_a_tasks_module_has_its_place(read, run, tasks, imports, call):
    reference = tasks / "blend_py/reference.py"
    edit(reference, " amplified, make_match_reference", f" make_match_reference\n{imports}")
    edit(reference, "amplified(left)", f"{call}(None)")
    line = (tasks / "utils.py").read_text().split("\n").index("    return GAIN * x") + 1

    assert run(read(reference))["place"] == f"utils.py:{line}"


def test_items_of_a_list_are_sizes(read, run, write):
    task = write("t/task.yml", "benchmarks: [{m: [3, 4], g: 2}, {m: [5], g: 1}, {m: [6, 7], g: 2}]")
    write(
        "t/reference.py",
        "import torch\n"
        "def generate_input(m, g): return [torch.randn(m[i]) for i in range(g)]\n"
        "def ref_kernel(parts): return torch.cat(parts)\n",
    )

    source = read(task)

    assert source["workloads"] == [{"m_0": 3, "m_1": 4}, {"m_0": 6, "m_1": 7}]
    assert run(source, m_1=10) == [13]


def test_fp4_product_is_decoded(read, run, tasks):
    source = read(tasks / "fp4_product")
    check = """
        def decoded(packed, scales):
            numbers = [0, 0.5, 1, 1.5, 2, 3, 4, 6]
            numbers += [-number for number in numbers]
            scales = scales.float().tolist()

            def element(row, pairs, column):
                code = pairs[column // 2] >> 4 * (column % 2) & 15
                tile = row // 128 * 2 + column // 64
                within = row % 32 * 16 + row % 128 // 32 * 4 + column // 16 % 4
                return numbers[code] * scales[tile * 512 + within]

            rows = enumerate(packed.view(torch.uint8).tolist())
            return torch.tensor([[element(*row, column) for column in range(128)] for row in rows])

        a, b, a_scales, b_scales = inputs
        result = torch.equal(output, decoded(a, a_scales) @ decoded(b, b_scales).t())
    """

    assert run(source, check) is True
    assert run(source, device="meta") == [256, 128]
    assert "fp4 tensor cores" in source["notes"][-1]


@pytest.mark.parametrize(
    ("file", "old", "new", "refusal"),
    [
        ("task.yml", "tests:", "multi_gpu: true\ntests:", "task.yml:10: it needs several GPUs"),
        ("task.yml", '"rows": 128,', '"rows": 128,,', "task.yml:15: it is not YAML"),
        ("task.yml", '"rows": 128', '"rose": 128', "task.yml:15: generate_input has no parameter"),
        ("task.yml", '"rows": 128,', "", "task.yml:15: it gives no rows"),
        ("task.yml", '"rows": 128', '"rows": .nan', "task.yml:15: rows must be a finite number"),
        ("task.yml", "tests:", f"a: &a 1\nb: [{'*a,' * 33}]\ntests:", "task.yml:11: it has more"),
        ("task.yml", "../utils.py", "../absent.py", "task.yml:4: ../absent.py: it cannot be read"),
        ("reference.py", "def ref_kernel", "def kernel", "reference.py: it does not define"),
        ("reference.py", "amplified", "louder", "reference.py:3: utils.py does not define louder"),
    ],
)
def test_faulty_task_is_named(ask, tasks, file, old, new, refusal):
    edit(tasks / "blend_py" / file, old, new)
    assert ask(read=tasks / "blend_py", entry="")["refusal"].startswith(refusal)


@pytest.mark.parametrize(
    ("named", "cause"),
    [
        ("../private.txt", "it is not a .py file"),
        ("../link.py", "it is a link to another kind of file"),
        ("../../../elsewhere/private.py", "it is neither in the task's folder"),
    ],
)
def test_task_takes_in_no_other_files(ask, write, tasks, named, cause):
    for private in ("files/tasks/private.txt", "elsewhere/private.py"):
        write(private, "amplified = 'private'\n")
    (tasks / "link.py").symlink_to("private.txt")
    edit(tasks / "blend_py/task.yml", "../utils.py", named)

    refusal = ask(read=tasks / "blend_py", entry="")["refusal"]

    assert refusal.startswith(f"task.yml:4: {named}: {cause}")


def test_absent_library_is_named(tasks, paged):
    with serving(READER, "yaml", "safetensors") as ask:
        assert len(ask(list=tasks)["sources"]) == 2
        assert "pip install pyyaml" in ask(read=tasks / "blend_py", entry="")["refusal"]
        assert "pip install safetensors" in ask(read=paged, entry="")["refusal"]


def definition_with(name, dtype="float32", shape=("rows", "columns"), **more):
    """It returns its one input."""
    lengths = {"rows": 48, "columns": 400}
    tensor = {"shape": shape, "dtype": dtype}
    content = {
        "axes": {axis: {"type": "const", "value": length} for axis, length in lengths.items()},
        "inputs": {name: tensor | more},
        "outputs": {"y": tensor},
        "reference": "def run(x):\n    return x\n",
    }
    return json.dumps(content)


MEANINGS = [
    ("hidden", {}, "0.9 < x.std() < 1.1"),
    ("input_layernorm_weight", {}, "0.3 < x.min() < x.max() < 1.7"),
    ("norm2_bias", {}, "0 < x.abs().max() < 0.7"),
    ("up_proj", {}, "0.04 < x.std() < 0.06"),
    ("attention_mask", {}, "x.unique().tolist() == [0, 1]"),
    ("keep_mask", {"description": "Binary mask"}, "x.unique().tolist() == [0, 1]"),
    (
        "attention_mask",
        {"shape": ["rows", "rows"], "dtype": "bfloat16"},
        "not x.tril().any() and x[0, 1] == torch.finfo(x.dtype).min",
    ),
    ("rope_cos", {}, "x.abs().max() <= 1 and x.mean() > 0.5"),
    ("running_var", {}, "x.min() >= 0.1"),
    ("A_log", {}, "-5 <= x.min() < x.max() <= -1"),
    ("A_cumsum", {}, "(x.diff() <= 0).all()"),
    ("routing_weights", {}, "(x.sum(-1) - 1).abs().max() < 1e-4"),
    ("a", {"dtype": "float8_e4m3fn"}, "x.float().abs().max() == 2"),
    ("a", {"dtype": "float8_e8m0fnu"}, "x.float().log2().unique().tolist() == [*range(-3, 4)]"),
    ("a", {"dtype": "float4_e2m1fn_x2"}, "x.shape == (48, 200)"),
]


@pytest.mark.parametrize(("name", "declared", "condition"), MEANINGS)
def test_random_input_has_the_meaning_of_its_name(read, run, write, name, declared, condition):
    source = read(write("definition.json", definition_with(name, **declared)))
    dtype = source["outputs"]["y"]

    result = run(source, f"x = output\nresult = x.dtype == torch.{dtype} and bool({condition})")

    assert result is True


def test_custom_inputs_get_undeclared_axes(read, run, write):
    content = json.loads(definition_with("x")) | {"custom_inputs_entrypoint": "make"}
    content["reference"] += "def make(axes, device):\n    return {'x': axes['extra']}\n"
    workload = {"axes": {"extra": 7}, "inputs": {"x": {"type": "custom"}}}
    write("workload.jsonl", json.dumps(workload))

    assert run(read(write("definition.json", json.dumps(content))), "result = output") == 7


def test_axis_that_the_reference_repeats_follows_the_sizes(read, run, write):
    content = json.loads(definition_with("x"))
    content["axes"]["half"] = {"type": "expr", "expression": "columns // 2"}
    content["reference"] = (
        "def run(x):\n    columns = 400\n    half = 200\n    rows = 3\n    steps = 400\n"
        "    return [columns, half, rows, steps]\n"
    )
    source = read(write("definition.json", json.dumps(content)))

    assert run(source, "result = output") == [400, 200, 3, 400]
    assert run(source, "result = output", rows=8, columns=10) == [10, 5, 3, 400]


def test_stored_integers_are_used(read, run, paged):
    source = read(paged)
    table = "result = [inputs[1].tolist(), str(inputs[1].dtype)]"

    assert source["shrinkable"] == source["firm"] == ["width"]
    assert run(source, table, width=3) == [[8, 0, 3, 3], "torch.int32"]
    assert run(source, table, pages=5, chosen=0) == [[], "torch.int32"]
    assert run(source, device="meta") == [4, 2, 8]
    assert "no workload has {'pages': 6" in run(source, pages=6)["error"]


def test_workload_with_too_many_integers_is_left_out(read, paged, tmp_path):
    many = random.Random(0).choices(range(2**30), k=200_000)
    write_integers(tmp_path / "blob/tables.safetensors", four=[8, 0, 3, 3], none=many)
    edit(paged.with_name("workload.jsonl"), '"chosen": 0', f'"chosen": {len(many)}')

    source = read(paged)

    assert [workload["chosen"] for workload in source["workloads"]] == [4]
    assert "1 of 2 workloads are left out" in source["notes"][-1]


@pytest.mark.parametrize(
    ("file", "old", "new", "place", "cause"),
    [
        ("workload.jsonl", "tables.", "absent.", ":1", "absent.safetensors, which is missing"),
        ("workload.jsonl", "tables.safetensors", "tables.bin", ":1", "not a .safetensors file"),
        ("workload.jsonl", "tables.", "link.", ":1", "a link to another kind of file"),
        ("workload.jsonl", '"none"', '"other"', ":2", "has no tensor other"),
        ("workload.jsonl", '"chosen": 0', '"chosen": 1', ":2", "the shape is [0] and not [1]"),
        ("workload.jsonl", '"pages": 5', '"pages": -5', ":2", "the axis pages is -5"),
        ("workload.jsonl", '"pages": 5', '"pages": 5,', ":2", "it is not JSON"),
        ("definition.json", '"int32"', '"complex64"', ":11", "table has the type complex64"),
        ("definition.json", '["chosen"]', '["other"]', ":11", "other, which is not an axis"),
        ("definition.json", '"value": 8', '"value": 0.5', ":7", "the axis width is 0.5"),
        ("definition.json", "def run", "def go", ":16", "does not define run"),
        ("definition.json", "[table]", "[table", ":reference:4", "it is not valid Python"),
    ],
)
def test_faulty_definition_is_named(ask, paged, tmp_path, file, old, new, place, cause):
    shutil.copy(tmp_path / "blob/tables.safetensors", tmp_path / "blob/tables.bin")
    (tmp_path / "blob/link.safetensors").symlink_to("tables.bin")
    edit(paged.with_name(file), old, new)

    refusal = ask(read=paged, entry="")["refusal"]

    assert refusal.startswith(f"{file}{place}: ")
    assert cause in refusal
