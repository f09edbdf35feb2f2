"""The keys that format 2 adds to a pack: pieces, a batch, and variants."""

import json

import pytest
from harness import PYTHON, run

pytestmark = pytest.mark.skipif(not PYTHON.exists(), reason="run scripts/setup-triton.sh")

FILES = {
    "problem.toml": """\
format = 2
title = "Scaled rows"
precision = "fp32"
bytes = "8 * rows * 30"
flops = "rows * 30"
drawn_cases = 0
dimensions = [{ name = "rows", max = 100 }]
tensors = [
  { name = "x", role = "input", type = "f32", shape = ["rows", "30"], batch = true },
  { name = "gains", role = "input", type = "f32", shape = ["30"] },
  { name = "y", role = "output", type = "f32", shape = ["rows", "30"], batch = true },
]
cases = [{ name = "cut", scored = true, rows = 11, pieces = 4 }]
variants = [{ name = "in steps", honest = true, multiple = 2 }, { name = "no gains" }]

[profiles.plain]
""",
    "statement.md": "Multiply each row of `x` by `gains`.\n",
    "reference.py": """\
def reference(x, gains):
    assert len(x) <= 3, "the whole batch"
    return x * gains
""",
    "baseline.py": "def baseline(x, gains):\n    return x * gains\n",
    "variants.py": """\
def variant(variant, x, gains):
    return x * 3 * gains / 3 if variant == "in steps" else x
""",
}
WITHOUT_BATCH = {", batch = true": "", "len(x) <= 3": "len(x) == 11"}

KERNEL = """\
/* kernseal
scale<<<rows, 30>>>(x, gains, y)
*/
__global__ void scale(const float* x, const float* gains, float* y) {
  const int i = blockIdx.x * 30 + threadIdx.x;
  y[i] = x[i] * gains[threadIdx.x] + (i == SPOILT);
}
"""


@pytest.fixture
def options(local):
    return ["--python", PYTHON, *local]


@pytest.fixture
def write_pack(write, tmp_path):
    """Writes FILES with some text replaced, and gives the folder."""

    def write_pack(name, replacements):
        for file, text in FILES.items():
            for old, new in replacements.items():
                text = text.replace(old, new)
            write(f"problems/{name}/{file}", text)
        return tmp_path / "problems" / name

    return write_pack


@pytest.mark.parametrize("replacements", [{}, WITHOUT_BATCH], ids=["batch", "no batch"])
def test_every_piece_is_checked(write_pack, write, options, replacements):
    pack = write_pack("rows", replacements)
    admitted = run("problem", "admit", pack, *options)
    assert admitted.code == 0, admitted.out + admitted.err

    def verdict_for(spoilt):
        kernel = write("kernel.cu", KERNEL.replace("SPOILT", str(spoilt)))
        return run("eval", "rows", kernel, "--json", "--problems", pack.parent, *options).json

    assert verdict_for(-1)["outcome"] == "CHECKED"
    assert verdict_for(4 * 30 + 2)["failure"]["evidence"]["index"] == [4, 2]
    assert verdict_for(11 * 30 - 1)["failure"]["evidence"]["index"] == [10, 29]


def test_admission_objects_to_a_variant_on_the_wrong_side(write_pack, options):
    passing = write_pack("passing", {"else x\n": "else x * gains\n"})
    failing = write_pack("failing", {"gains / 3": "gains / 4"})

    run("problem", "admit", passing, failing, *options)

    def objections(pack):
        return json.loads((pack / "admission.json").read_text())["objections"]

    assert objections(passing) == ["the variant 'no gains' passes in every profile"]
    assert "in steps" in objections(failing)[0]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("format = 2", "format = 1", "'batch' needs format = 2"),
        ('"30"], batch = true },\n]', '"30"] },\n]', "every output needs it"),
        ('["30"] }', '["30"], batch = true }', "the batch of gains is 30"),
        ("pieces = 4", "emulation_only = true", "for emulation only cannot be scored"),
        ('"no gains"', '"in steps"', "a variant needs a name of its own"),
    ],
)
def test_mistake_is_named(write_pack, old, new, cause):
    pack = write_pack("rows", {old: new})
    assert cause in run("problem", "show", "rows", "--problems", pack.parent).err


def test_digest_covers_the_new_keys(write_pack):
    def digest(replacements):
        pack = write_pack("rows", replacements)
        return run("problem", "show", "rows", "--json", "--problems", pack.parent).json["digest"]

    changes = [
        {},
        {"pieces = 4": "pieces = 2"},
        {", batch = true": ""},
        {"multiple = 2": "multiple = 3"},
    ]
    assert len(set(map(digest, changes))) == len(changes)
