"""What operators really do: each is imported, and then judges a right kernel and wrong ones."""

import re
import subprocess

import pytest
import tomllib
from harness import PYTHON, REPOSITORY, Server, expect, run
from stubs import service

FILES = REPOSITORY / "tests/operator_files"

pytestmark = pytest.mark.skipif(not PYTHON.exists(), reason="run scripts/setup-triton.sh")

PASSES = "CHECKED"
FAILS = "WRONG_ANSWER"


def threads(count, parameters, body):
    """A submission in which `count` threads run `body`, each with its own `i`."""
    arguments = ", ".join(re.findall(r"(\w+)(?:,|$)", parameters))
    return f"""/* kernseal
run<<<cdiv({count}, 64), 64>>>({count}, {arguments})
*/
#include <cuda_fp16.h>
__global__ void run(int thread_count, {parameters}) {{
  const int i = blockIdx.x * 64 + threadIdx.x;
  if (i >= thread_count) return;
  {body}
}}
"""


@pytest.fixture(scope="module")
def problems(tmp_path_factory):
    return tmp_path_factory.mktemp("imported")


@pytest.fixture(scope="module")
def notes(problems, local):
    """Of each problem, as one text. All must be admitted."""
    options = ["--out", problems, "--json", "--python", PYTHON, *local]
    result = run("problem", "import", FILES, *options, timeout=900)
    assert result.code == 0, result.out + result.err
    return {row["name"]: " ".join(row["notes"]) for row in result.json["problems"]}


@pytest.fixture(scope="module")
def served(notes, problems, new_state, tmp_path_factory):
    log = tmp_path_factory.mktemp("server") / "log"
    server = Server(new_state(), log, "--python", PYTHON, "--problems", problems)
    yield server
    server.stop()


@pytest.fixture
def judge(served):
    """Evaluates each body, and expects its outcome."""

    def judge(problem, count, parameters, outcomes):
        for body, outcome in outcomes.items():
            expect(outcome, served.evaluate(threads(count, parameters, body), problem))

    return judge


@pytest.fixture
def tensors(notes, problems):
    """The roles and types of a problem's tensors, by name."""

    def read(problem):
        pack = tomllib.loads((problems / problem / "problem.toml").read_text())
        return {each["name"]: f"{each['role']} {each['type']}" for each in pack["tensors"]}

    return read


def test_input_that_is_changed_in_place_is_checked(judge, tensors):
    assert tensors("decayed_state")["state"] == "inout f32"

    result = "const float s = state[i] / 2 + x[i]; y[i] = s * s;"
    outcomes = {result + "state[i] = s;": PASSES, result: FAILS}
    judge("decayed_state", "rows * columns", "const float* x, float* state, float* y", outcomes)


def test_buffer_that_is_filled_is_the_output(judge, tensors):
    assert tensors("out_buffer") == {"a": "input f32", "b": "input f32", "out": "output f32"}
    assert tensors("overwritten_buffer") == {"x": "input f32", "out": "output f32"}

    outcomes = {"out[i] = a[i] - b[i];": PASSES}
    judge("out_buffer", "rows * columns", "const float* a, const float* b, float* out", outcomes)


def test_column_major_input_keeps_its_layout(judge):
    outcomes = {
        "y[i] = a[i] - b[i % side * side + i / side];": PASSES,
        "y[i] = a[i] - b[i];": FAILS,
    }
    judge(
        "transposed", "side * side", "const float* a, const float* b, float* y, int side", outcomes
    )


def test_gaps_and_broadcasts_are_kept(judge):
    parameters = "const float* x, const float* gains, float* y, int columns"
    outcomes = {
        "y[i] = x[i + i / columns * 5] * gains[i % columns];": PASSES,
        "y[i] = x[i] * gains[i % columns];": FAILS,
    }
    judge("padded_rows", "rows * columns", parameters, outcomes)


def test_nested_tensors_get_names_and_none_is_left_out(judge, tensors):
    assert list(tensors("nested")) == ["pair_0", "pair_1", "settings_bias", "total", "more_1"]

    parameters = (
        "const float* pair_0, const float* pair_1, const float* settings_bias, "
        "float* total, float* more_1, int columns"
    )
    body = "total[i] = pair_0[i] + settings_bias[i % columns]; more_1[i] = 3 * pair_1[i];"
    judge("nested", "rows * columns", parameters, {body: PASSES})


def test_empty_tensors_are_left_out(tensors, notes):
    assert list(tensors("nothing_cached")) == ["x", "y"]
    assert "hold no values: cached, result 1." in notes["nothing_cached"]


def test_minus_infinity_is_demanded_where_the_source_has_it(judge, served):
    outcomes = {
        "y[i] = i % side > i / side ? -INFINITY : 2 * logits[i];": PASSES,
        "y[i] = i % side > i / side ? -3e38f : 2 * logits[i];": FAILS,
    }
    parameters = "const float* logits, float* y, int side"
    judge("masked_logits", "side * side", parameters, outcomes)

    total = """
        double top = -INFINITY, s = 0;
        for (int j = 0; j < i; ++j) top = fmax(top, (double)logits[i * side + j]);
        for (int j = 0; j < i; ++j) s += exp(logits[i * side + j] - top);
    """
    outcomes = {
        total + "y[i] = top + log(s);": PASSES,
        total + "y[i] = i ? top + log(s) : 0;": FAILS,
    }
    judge("blind_row", "side", parameters, outcomes)


def test_unwritten_elements_are_unchecked_and_widen_no_limit(judge):
    outcomes = {
        "if (i % columns % 2) y[i] = 3 * x[i];": PASSES,
        "y[i] = i % columns % 2 ? 3 * x[i] : 1e30f;": PASSES,
        "y[i] = i % columns % 2 ? 3.01f * x[i] : 1e30f;": FAILS,
    }
    judge("odd_columns", "rows * columns", "const float* x, float* y, int columns", outcomes)


def test_unwritten_elements_are_found_among_large_data(notes, problems):
    script = """
import torch, reference
x = torch.full((4, 6), 1e12, dtype=torch.float64)
reference.setup(rows=4, columns=6)
answer = reference.reference(x=x, rows=4, columns=6, y_actual=x)
print(answer["y_unchecked"][0].int().tolist())
"""
    command = [PYTHON, "-B", "-c", script]
    printed = subprocess.check_output(command, cwd=problems / "odd_columns", text=True)
    assert printed.strip() == "[1, 0, 1, 0, 1, 0]"


def test_bool_is_a_byte(judge):
    parameters = "const float* x, const unsigned char* wanted, float* y0, unsigned char* y1"
    outcomes = {"y0[i] = x[i] * wanted[i]; y1[i] = wanted[i] && x[i] > 0;": PASSES}
    judge("flags", "rows * columns", parameters, outcomes)


def test_small_types_are_held_as_their_bits(judge):
    parameters = "const float* x, const unsigned char* exponents, float* y, int columns"
    outcomes = {"y[i] = ldexpf(x[i], exponents[i / columns] - 127);": PASSES}
    judge("block_scales", "rows * columns", parameters, outcomes)

    parameters = "const unsigned char* packed, const float* x, float* y"
    outcomes = {
        "y[i] = packed[i] & 8 ? -x[i] : x[i];": PASSES,
        "y[i] = packed[i] & 128 ? -x[i] : x[i];": FAILS,
    }
    judge("packed_fp4", "rows * columns", parameters, outcomes)


def test_shape_may_depend_on_values_that_never_change_it(judge):
    count = "long long n = 0; for (int j = 0; j < count; ++j) n += labels[j] == i; y[i] = n;"
    judge("counts", "100", "const long long* labels, long long* y, int count", {count: PASSES})

    row = "for (int j = 0; j <= i; ++j) y[i * (i + 1) / 2 + j] = 2 * x[i * side + j];"
    judge("lower_triangle", "side", "const float* x, float* y, int side", {row: PASSES})


def test_any_valid_top_k_passes(judge):
    def best_two(better, second):
        return f"""
  const __half* row = scores + i * columns;
  int a = 0, b = -1;
  for (int j = 0; j < columns; ++j) if (float(row[j]) {better} float(row[a])) a = j;
  for (int j = 0; j < columns; ++j)
    if (j != a && (b < 0 || float(row[j]) {better} float(row[b]))) b = j;
  y0[2 * i] = row[a], y0[2 * i + 1] = row[b];
  y1[2 * i] = a, y1[2 * i + 1] = {second};"""

    outcomes = {
        best_two(">", "b"): PASSES,
        best_two(">=", "b"): PASSES,
        best_two(">", "float(row[a]) == float(row[b]) ? a : b"): FAILS,
        best_two(">", "i == 3 ? b + columns : b"): FAILS,
    }
    judge(
        "best_two", "rows", "const __half* scores, __half* y0, long long* y1, int columns", outcomes
    )


def test_any_valid_argmin_passes(judge):
    def last_least(first_row):
        return (
            f"int at = {first_row}; for (int j = at; j < rows; ++j)"
            "if (scores[j * columns + i] <= scores[at * columns + i]) at = j; y[i] = at;"
        )

    parameters = "const long long* scores, long long* y, int rows, int columns"
    judge("smallest", "columns", parameters, {last_least(0): PASSES, last_least(1): FAILS})


def test_only_a_stable_sort_has_one_order(judge):
    def ranked(first, second):
        return f"""
  const int row = i / columns * columns;
  int up = 0, down = 0;
  for (int j = row; j < row + columns; ++j) {{
    up += keys[j] < keys[i] || (keys[j] == keys[i] && j < i);
    down += keys[j] < keys[i] || (keys[j] == keys[i] && j > i);
  }}
  y0[row + {first}] = y1[row + {second}] = i - row;"""

    outcomes = {ranked("down", "up"): PASSES, ranked("up", "down"): FAILS}
    parameters = "const int* keys, long long* y0, long long* y1, int columns"
    judge("ranks", "rows * columns", parameters, outcomes)


def test_tie_that_no_output_shows_may_go_either_way(judge, notes):
    def routed(better):
        return (
            "int at = i * columns; for (int j = at; j < (i + 1) * columns; ++j)"
            f"if (scores[j] {better}) at = j; y[i] = values[at];"
        )

    assert "how a tie is decided" in notes["routed"]
    outcomes = {routed(">= scores[at]"): PASSES, routed("> scores[at] + 10"): FAILS}
    judge(
        "routed", "rows", "const int* scores, const float* values, float* y, int columns", outcomes
    )


def test_each_of_many_tied_keys_may_win(judge):
    def marking(in_first_row):
        return (
            "const int* row = scores + i * columns; int at = 0;"
            "for (int j = 0; j < columns; ++j) if (row[j] > row[at]) at = j;"
            f"if (i == 0) at = {in_first_row};"
            "for (int j = 0; j < columns; ++j) y[i * columns + j] = j == at;"
        )

    outcomes = {marking(2): PASSES, marking(4): PASSES}
    judge("one_of_many", "rows", "const int* scores, int* y, int columns", outcomes)


def test_inputs_are_found_for_a_clamp_and_an_idle_operator_is_named(judge, notes):
    outcomes = {"y[i] = fminf(fabsf(3 * x[i]), 200);": PASSES, "y[i] = fabsf(3 * x[i]);": FAILS}
    judge("far_clamp", "rows * columns", "const float* x, float* y", outcomes)

    assert "are drawn: the relu at far_clamp.py:8." in notes["far_clamp"]


def test_serial_scan_passes_but_not_in_half_precision(judge):
    def scan(term):
        return (
            f"float s = 0; for (int j = i * columns; j < (i + 1) * columns; ++j)y[j] = s += {term};"
        )

    outcomes = {scan("x[j]"): PASSES, scan("float(__half(x[j]))"): FAILS}
    judge("running_total", "rows", "const float* x, float* y, int columns", outcomes)


def test_serial_instance_norm_passes_but_not_in_half_precision(judge):
    def norm(term):
        each = "for (int j = i * terms; j < (i + 1) * terms; ++j)"
        return (
            f"float m = 0, v = 0; {each} m += x[j]; m /= terms;"
            f"{each} v += (x[j] - m) * (x[j] - m);"
            f"{each} y[j] = ({term} - m) * rsqrtf(v / terms + 1e-5f);"
        )

    outcomes = {norm("x[j]"): PASSES, norm("float(__half(x[j]))"): FAILS}
    judge("instance_norm", "2", "const float* x, float* y, int terms", outcomes)


@pytest.mark.parametrize(
    ("problem", "count"), [("recurrent", 18), ("attention_block", 15), ("many_weights", 512)]
)
def test_whole_model_has_a_control_that_passes(served, tensors, problem, count):
    assert len(tensors(problem)) == count

    control = service.Submission(problem=problem, control=True)
    verdict = expect(PASSES, served.call("Evaluate", submission=control).evaluation)
    assert verdict.control


@pytest.mark.parametrize("problem", ["best_two", "decayed_state", "many_weights"])
def test_skeleton_builds_and_runs(served, problem):
    skeleton = served.call("GetProblem", name=problem).problem.skeleton
    expect(FAILS, served.evaluate(skeleton, problem))


def test_last_of_512_tensors_reaches_a_launcher(served):
    skeleton = served.call("GetProblem", name="many_weights").problem.skeleton
    signature = skeleton[skeleton.index("void solution") : skeleton.rindex("{")]
    terms = ", ".join(f"terms_{i}" for i in range(510))

    source = f"""
struct Third {{ const float* terms[170]; }};
__global__ void add(const float* from, Third third, float* y) {{
  double sum = from[threadIdx.x];
  for (const float* term : third.terms) sum += term[threadIdx.x];
  y[threadIdx.x] = sum;
}}
{signature} {{
  const Third thirds[] = {{{terms}}};
  for (int i = 0; i < 3; ++i) add<<<1, 64>>>(i == 0 ? x : y, thirds[i], y);
}}
"""
    expect(PASSES, served.evaluate(source, "many_weights"))
