"""`compare --tensors`: a comparison with no pack, whose old side is the reference."""

import hashlib
import json
import struct

import numpy
import pytest
from harness import EXIT_REJECTED, EXIT_USAGE, planned, refused, statement_of

UNARY = "f32 x[n] -> f32 y[n]"


def each(statement, parameters="const float* x, float* y", arguments="x, y"):
    """A source that runs the statement for each i under n."""
    source = f"""\
__global__ void each({parameters}, int n) {{
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {statement};
}}
"""
    return planned(f"each<<<cdiv(n, 64), 64>>>({arguments}, n)", source)


TRIPLE = each("y[i] = 3 * x[i]")


@pytest.fixture
def compare(server, write):
    """Runs the command on two sources."""

    def compare(old, new, *options, tensors=UNARY, shapes=("n=1000",)):
        files = write("old.cu", old), write("new.cu", new)
        interface = ["--tensors", tensors]
        for shape in shapes:
            interface += ["--shape", shape]

        return server.run("compare", *files, *interface, "--json", *options)

    return compare


def outcome(result):
    """The outcome, and the side that is to blame for it, if any."""
    return result.json["outcome"], result.json.get("failure", {}).get("side")


def test_receipt_says_that_the_old_side_was_the_reference(compare, tmp_path):
    summed = each("y[i] = x[i] + x[i] + x[i]")
    shapes = ["n=1", "n=1000"]
    receipt = tmp_path / "receipt.json"

    result = compare(TRIPLE, summed, "--receipt", receipt, shapes=shapes)

    assert (result.json["outcome"], result.code) == ("CHECKED", 0)
    signed = statement_of(receipt.read_text())
    assert signed["predicate"]["reference"] == "old"
    interface = {"tensors": UNARY, "shapes": shapes, "tolerance": 0, "inputs": []}
    assert signed["predicate"]["interface"] == interface
    assert len(signed["predicate"]["cases"]) == 2
    assert {subject["name"] for subject in signed["subject"]} == {"old/old.cu", "new/new.cu"}


def test_receipt_of_a_problem_says_pack(server):
    predicate = statement_of(server.evaluate().receipt)["predicate"]
    assert predicate["reference"] == "pack"
    assert "interface" not in predicate


def test_one_element_of_the_last_shape_disagrees(compare):
    result = compare(TRIPLE, each("y[i] = 3 * x[i] + (i == 777)"), shapes=["n=700", "n=1000"])

    assert outcome(result) == ("WRONG_ANSWER", "submission")
    assert result.code == EXIT_REJECTED
    assert result.json["failure"]["case_name"] == "shape-2"
    assert "777" in result.json["feedback"]["message"]


def test_tolerance_decides_and_changes_the_digest(compare):
    near = each("y[i] = 3.01f * x[i]")

    strict = compare(TRIPLE, near).json
    loose = compare(TRIPLE, near, "--tolerance", "0.01").json

    assert (strict["outcome"], loose["outcome"]) == ("WRONG_ANSWER", "CHECKED")
    assert strict["problem_digest"] != loose["problem_digest"]


@pytest.mark.parametrize(
    ("new", "expected"), [("y[i] = x[i] + y[i]", "CHECKED"), ("y[i] = x[i]", "WRONG_ANSWER")]
)
def test_both_sides_change_the_same_tensor_in_place(compare, new, expected):
    result = compare(each("y[i] += x[i]"), each(new), tensors="f32 x[n], f32 y[n] -> f32 y[n]")
    assert result.json["outcome"] == expected


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        ("y[i] = min(max(x[i], 5), n - 1) + 1000000", "CHECKED"),
        ("y[i] = x[i] + 1000000 + (i == 9)", "WRONG_ANSWER"),
    ],
)
def test_integers_keep_to_their_range_and_must_be_equal(compare, new, expected):
    parameters = "const int* x, int* y"
    old_source = each("y[i] = x[i] + 1000000", parameters)
    new_source = each(new, parameters)

    result = compare(old_source, new_source, tensors="i32 x[n] in 5..n -> i32 y[n]")

    assert result.json["outcome"] == expected


def test_fault_of_the_old_side_is_blamed_on_it(compare):
    assert outcome(compare(each("y[i + (1 << 20)] = 0"), TRIPLE)) == ("MEMORY_FAULT", "old")


@pytest.mark.parametrize(
    "new", [each("{}"), TRIPLE], ids=["new writes nothing too", "new is right"]
)
def test_old_side_that_writes_nothing_is_no_reference(compare, new):
    assert outcome(compare(each("{}"), new)) == ("WRONG_ANSWER", "old")


def test_new_side_cannot_leave_the_old_sides_answer_standing(compare):
    assert outcome(compare(TRIPLE, each("{}"))) == ("WRONG_ANSWER", "submission")


@pytest.mark.parametrize(
    ("tensors", "shape", "cause"),
    [
        ("f32 x[n]", "n=1", "INPUTS -> OUTPUTS"),
        ("x[n] -> f32 y[n]", "n=1", "TYPE NAME[LENGTH"),
        ("f33 x[n] -> f32 y[n]", "n=1", "f33"),
        ("f32 x[width] -> f32 y[n]", "n=1", "width"),
        ("i32 x[n] -> f32 y[n]", "n=1", "needs the range"),
        ("f32 x[n] -> f64 x[n]", "n=1", "another type, shape or strides"),
        ("f32 x[n'] -> f32 y[n]", "n=1", "without quotes"),
        (UNARY, "n=1,n=2", "each dimension once"),
        (UNARY, "n=many", "each dimension once"),
        (UNARY, "n=1000000000", "4 GiB"),
    ],
)
def test_bad_text_is_a_wrong_command_line(compare, tensors, shape, cause):
    result = compare(TRIPLE, TRIPLE, tensors=tensors, shapes=[shape])
    assert result.code == EXIT_USAGE
    assert cause in result.err
    assert "problem.toml" not in result.err


def test_interface_needs_an_old_side(server):
    with refused("INVALID_ARGUMENT", "for a comparison"):
        server.submit(TRIPLE, "", interface={"tensors": UNARY, "shapes": ["n=1"]})


@pytest.mark.parametrize(
    ("values", "inside", "outside"),
    [
        ("in 2..3", "x[i] >= 2 && x[i] <= 3", "x[i] >= 2.1f"),
        ("in -1e-3 .. 0", "x[i] >= -1e-3f && x[i] <= 0", "x[i] <= -1e-4f"),
        ("~ normal(100, 0.5)", "fabsf(x[i] - 100) < 5", "fabsf(x[i] - 100) < 0.75f"),
    ],
)
def test_input_has_the_range_or_distribution_that_it_is_given(compare, values, inside, outside):
    ones = each("y[i] = 1")
    tensors = f"f32 x[n] {values} -> f32 y[n]"

    assert outcome(compare(ones, each(f"y[i] = {inside}"), tensors=tensors))[0] == "CHECKED"
    assert outcome(compare(ones, each(f"y[i] = {outside}"), tensors=tensors))[0] == "WRONG_ANSWER"


@pytest.mark.parametrize("scalar", ["alpha = 3", "f32 alpha=3.0e0"])
def test_scalar_reaches_the_kernel(compare, scalar):
    scaled = each("y[i] = alpha * x[i]", "const float* x, float* y, float alpha", "x, y, alpha")

    result = compare(TRIPLE, scaled, tensors=f"f32 x[n], {scalar} -> f32 y[n]")

    assert outcome(result) == ("CHECKED", None)


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ("f32 x[n] in 1..1", "no values"),
        ("f32 x[n] ~ poisson(1)", "'in LOW..HIGH' or '~ normal(MEAN, STD)'"),
        ("f32 x[n] in 0..inf", "'inf' is not a number"),
        ("f32 x[n], i32 k = 3", "as a dimension"),
        ("f32 x[n], n = 3", "'n'"),
    ],
)
def test_mistake_in_a_range_or_scalar_is_named(compare, inputs, words):
    result = compare(TRIPLE, TRIPLE, tensors=f"{inputs} -> f32 y[n]")

    assert result.code == EXIT_USAGE
    assert words in result.err


def test_solution_gets_the_scalars_in_the_order_given(compare):
    launcher = each(
        "y[i] = scale * x[i] + bias", "const float* x, float* y, float scale, float bias"
    )
    launcher = launcher.partition("*/")[2] + (
        "void solution(const float* x, float* y, int n, float s, float b) {"
        " each<<<(n + 63) / 64, 64>>>(x, y, s, b, n); }"
    )

    result = compare(TRIPLE, launcher, tensors="f32 x[n], scale = 3, bias = 0 -> f32 y[n]")

    assert outcome(result) == ("CHECKED", None)


def test_gaps_of_a_strided_output_must_be_left_alone(compare):
    tensors = "f32 x[n] strides[3] -> f32 y[n] strides[2]"
    old = each("y[2 * i] = x[3 * i]")
    spilling = each("{ y[2 * i] = x[3 * i]; if (i == 5) y[11] = 0; }")

    assert outcome(compare(old, old, tensors=tensors)) == ("CHECKED", None)
    assert "y[11]" in compare(old, spilling, tensors=tensors).json["feedback"]["message"]


def test_gaps_neither_widen_the_tolerance_nor_excuse_an_unwritten_element(compare):
    tensors = "f32 x[n] -> f32 y[n] strides[2]"
    tiny = each("y[2 * i] = x[i] * 1e-6f")
    partial = each("if (i > 0) y[2 * i] = x[i]")

    assert outcome(compare(tiny, each("y[2 * i] = 0"), tensors=tensors))[0] == "WRONG_ANSWER"
    assert (
        "left 1 elements" in compare(partial, partial, tensors=tensors).json["feedback"]["message"]
    )


def test_python_gets_the_strides(pytorch, write):
    tensors = "f32 x[m, n] strides[1, lda] -> f32 y[m, n] strides[n + 2, 1]"
    new = planned(
        "copy<<<m, n>>>(x, y, n, lda)",
        """__global__ void copy(const float* x, float* y, int n, int lda) {
          y[blockIdx.x * (n + 2) + threadIdx.x] = x[blockIdx.x + threadIdx.x * lda];
        }""",
    )
    old = "def solution(x, y):\n    assert x.stride() == (1, 8)\n    y.copy_(x)\n"
    sides = write("old.py", old), write("new.cu", new)

    result = pytorch.run("compare", *sides, "--tensors", tensors, "--shape", "m=5,n=3,lda=8")

    assert result.out.startswith("CHECKED"), result.out


SQUARES = numpy.arange(1000, dtype="int32") ** 2
OF_SQUARES = "i32 x[n] -> i32 y[n]"


def of_integers(statement):
    return each(statement, parameters="const int* x, int* y")


def safetensors_of(key, array):
    """With another tensor before it."""
    end = 4 + array.nbytes
    header = {
        "first": {"dtype": "F32", "shape": [1], "data_offsets": [0, 4]},
        key: {"dtype": "I32", "shape": array.shape, "data_offsets": [4, end]},
    }
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + bytes(4) + array.tobytes()


@pytest.fixture
def files(tmp_path):
    numpy.save(tmp_path / "x.npy", SQUARES)
    numpy.save(tmp_path / "wide.npy", SQUARES.astype("int64"))
    numpy.save(tmp_path / "short.npy", SQUARES[:7])
    numpy.save(tmp_path / "columns.npy", SQUARES.reshape(10, 100).T)
    (tmp_path / "cut.npy").write_bytes((tmp_path / "x.npy").read_bytes()[:-1])
    (tmp_path / "model.safetensors").write_bytes(safetensors_of("layer.0", SQUARES))
    (tmp_path / "damaged.safetensors").write_bytes(struct.pack("<Q", 2) + b"{[")
    return tmp_path


@pytest.mark.parametrize("file", ["x.npy", "model.safetensors:layer.0"])
def test_input_has_the_values_of_its_file(compare, files, file):
    sides = of_integers("y[i] = i * i"), of_integers("y[i] = x[i]")

    result = compare(*sides, "--input", f"x={files}/{file}", tensors=OF_SQUARES)

    assert outcome(result) == ("CHECKED", None)
    (given,) = result.json["interface"]["inputs"]
    assert (given["sha256"], given["data"]) == (hashlib.sha256(SQUARES).hexdigest(), "")


def test_given_values_are_laid_out_by_the_strides(compare, tmp_path):
    numpy.save(tmp_path / "x.npy", SQUARES.reshape(4, 250))
    tensors = "i32 x[4, n] strides[1, 5] -> i32 y[n]"
    sides = of_integers("y[i] = (750 + i) * (750 + i)"), of_integers("y[i] = x[3 + 5 * i]")

    result = compare(*sides, "--input", f"x={tmp_path}/x.npy", tensors=tensors, shapes=["n=250"])

    assert outcome(result) == ("CHECKED", None)


@pytest.mark.parametrize(
    ("option", "words"),
    [
        ("x=wide.npy", "are i64, but it is declared as i32"),
        ("x=short.npy", "have the shape [7], not [1000]"),
        ("x=columns.npy", "column-major"),
        ("x=cut.npy", "cut short"),
        ("x=model.safetensors:layer.1", "Did you mean 'layer.0'?"),
        ("x=damaged.safetensors", "header is damaged"),
        ("x=absent.npy", "cannot read"),
        ("x=values.csv", "must be TENSOR=FILE.npy"),
        ("y=x.npy", "which is no input"),
    ],
)
def test_file_that_does_not_fit_is_named(compare, files, option, words):
    copy = of_integers("y[i] = x[i]")
    option = option.replace("=", f"={files}/")

    result = compare(copy, copy, "--input", option, tensors="i32 x[n] in 0..9 -> i32 y[n]")

    assert (result.code, words in result.err) == (EXIT_USAGE, True), result.err


@pytest.mark.parametrize(
    ("wrong_where", "words"),
    [
        ("i >= 968", "32 of 1000 elements are wrong, all in the last 32 elements"),
        ("i == 3", "No other element is wrong"),
        ("i % 2 == 0", "500 of 1000 elements are wrong, all over"),
    ],
)
def test_wrong_answer_says_where_the_wrong_elements_lie(compare, wrong_where, words):
    result = compare(TRIPLE, each(f"y[i] = 3 * x[i] + ({wrong_where})"))

    assert result.json["feedback"]["message"].endswith(words)
