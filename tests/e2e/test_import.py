"""`kernseal problem import` on small files in each format, and verdicts on what it writes."""

import pytest
import tomllib
from harness import EXIT_REJECTED, PYTHON, REPOSITORY, run

FILES = REPOSITORY / "tests/import_files"

pytestmark = pytest.mark.skipif(not PYTHON.exists(), reason="run scripts/setup-triton.sh")

ELEMENTWISE = """\
/* kernseal
apply<<<cdiv(rows * columns, 256), 256>>>(x, y, rows * columns)
*/
__global__ void apply(const float* x, float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = VALUE;
}
"""
SERIAL_SOFTMAX = """\
/* kernseal
softmax<<<cdiv(rows, 32), 32>>>(x, y, rows, columns)
*/
__global__ void softmax(const float* x, float* y, int rows, int columns) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  x += row * columns;
  y += row * columns;
  float top = x[0], sum = 0;
  for (int i = 1; i < columns; ++i) top = fmaxf(top, x[i]);
  for (int i = 0; i < columns; ++i) sum += expf(x[i] - top);
  for (int i = 0; i < columns; ++i) y[i] = expf(x[i] - top) / sum;
}
"""


@pytest.fixture(scope="module")
def options(local):
    return [*local, "--python", PYTHON]


@pytest.fixture(scope="module")
def problems(tmp_path_factory):
    """The folder that the packs are written to."""
    return tmp_path_factory.mktemp("imported")


@pytest.fixture(scope="module")
def results(problems, options):
    """What the import of all FILES says of each problem, by name."""
    result = run("problem", "import", FILES, "--out", problems, "--json", *options)
    assert result.code == EXIT_REJECTED, result.out + result.err
    return {row["name"]: row for row in result.json["problems"]}


@pytest.fixture
def definition(results, problems):
    """Reads the problem.toml of a problem, which must have been admitted."""

    def read(name):
        assert results[name]["result"] == "admitted", results[name]["notes"]
        return tomllib.loads((problems / name / "problem.toml").read_text())

    return read


def scored_cases(pack):
    return [case for case in pack["cases"] if case.get("scored")]


def test_folder_gets_a_result_for_each_source(results):
    refused = {
        name: row["notes"][0] for name, row in results.items() if row["result"] != "admitted"
    }
    assert refused == {
        "constant": "its output is constant, whatever the inputs",
        "masked_product": (
            "masked_product.py: choose one of masked_product, first_only with --entry"
        ),
    }

    admitted = results.keys() - refused.keys()
    assert admitted == {"relu", "softmax", "conv_norm", "labels", "scaled_norm", "projection"}


@pytest.mark.parametrize(
    ("problem", "source", "outcome"),
    [
        ("relu", ELEMENTWISE.replace("VALUE", "fmaxf(x[i], 0.0f)"), "CHECKED"),
        ("relu", ELEMENTWISE.replace("VALUE", "x[i]"), "WRONG_ANSWER"),
        ("softmax", SERIAL_SOFTMAX, "CHECKED"),
        ("softmax", ELEMENTWISE.replace("VALUE", "0.0f"), "WRONG_ANSWER"),
    ],
    ids=["relu", "copy", "softmax", "zeros"],
)
def test_only_right_answers_pass(results, problems, options, write, problem, source, outcome):
    path = write("kernel.cu", source)
    result = run("eval", problem, path, "--problems", problems, "--json", *options)
    assert result.json["outcome"] == outcome, result.out


def test_weights_become_inputs_in_order_of_creation(definition, problems):
    pack = definition("conv_norm")

    weights = [tensor["name"] for tensor in pack["tensors"] if tensor.get("weight")]
    assert weights == ["conv_weight", "conv_bias", "norm_weight", "norm_bias", "gain", "shift"]
    assert [tensor["name"] for tensor in pack["tensors"] if tensor.get("inert")] == ["conv_bias"]
    assert pack["module"]["init"] == "channels, groups, (channels, 1, 1)"
    assert pack["module"]["state"][0] == "conv_weight = conv.weight"

    shown = run("problem", "show", "conv_norm", "--problems", problems).out
    assert all(text in shown for text in (*weights, "Dropout is switched off"))


def test_sizes_are_the_sources_and_a_large_batch_is_cut(definition):
    softmax = definition("softmax")
    assert [case["columns"] for case in scored_cases(softmax)] == [300000]

    relu = definition("relu")
    (full,) = scored_cases(relu)
    assert full["rows"] * full["columns"] == 2048 * 1024 * 384
    assert full["pieces"] > 1
    assert all(tensor["batch"] for tensor in relu["tensors"])


def test_workloads_become_cases(definition, results):
    pack = definition("scaled_norm")
    cases = [(case["rows"], case["eps"]) for case in pack["cases"]]
    assert cases == [(7, 0.5), (2048, 0.25), (8192, 0.25)]
    assert [tensor["name"] for tensor in pack["tensors"]] == ["x", "gate", "normed", "folded"]
    assert pack["precision"] == "bf16"

    projection = definition("projection")
    assert [case["M"] for case in scored_cases(projection)] == [8, 512]
    notes = " ".join(results["projection"]["notes"])
    for text in ("tolerance is replaced", "safetensors files: tokens", "the fixed N, K"):
        assert text in notes


def test_entry_is_shrunk_and_says_so(options, tmp_path):
    file = FILES / "plain/masked_product.py"
    choices = ["--entry", "masked_product", "--max-bytes", 3000000]

    result = run("problem", "import", file, "--out", tmp_path, *choices, *options)

    assert result.code == 0, result.out + result.err
    statement = (tmp_path / "masked_product/statement.md").read_text()
    for note in (
        "Shrunk to fit --max-bytes 3000000: size_1024 from 1024 to 512.",
        "not finite: positive.",
    ):
        assert note in result.out
        assert note in statement
