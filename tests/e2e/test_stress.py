"""Stress launches on imported problems, whose domain is found by running the source."""

import pytest
from harness import expect

SOURCE = """\
import torch
def f(x):
    return {body}
def get_inputs():
    return [torch.rand(8, 200)]
"""

# One thread has each row. The body has `top` and SUM, and must set each `y[j]`.
KERNEL = """\
/* kernseal
rows<<<1, 8>>>(x, y)
*/
#define EACH for (int j = 0; j < 200; ++j)
#define SUM(term) [&] {{ float total = 0; EACH total += term; return total; }}()

__global__ void rows(const float* x, float* y) {{
  x += threadIdx.x * 200;
  y += threadIdx.x * 200;
  float top = x[0];
  EACH top = fmaxf(top, x[j]);
  {body}
}}
"""

SOFTMAX = "x.softmax(1)"
NORM = "torch.nn.functional.layer_norm(x, (200,))"
TANH = "x.tanh()"

ANSWERS = {
    "no maximum": (SOFTMAX, "float s = SUM(expf(x[j])); EACH y[j] = expf(x[j]) / s;", False),
    "log-sum-exp": (
        SOFTMAX,
        "float s = top + logf(SUM(expf(x[j] - top))); EACH y[j] = expf(x[j] - s);",
        True,
    ),
    "two passes": (
        NORM,
        "float m = SUM(x[j]) / 200, v = SUM((x[j] - m) * (x[j] - m)) / 200;"
        "EACH y[j] = (x[j] - m) * rsqrtf(v + 1e-5f);",
        True,
    ),
    "tanh by the sigmoid": (TANH, "EACH y[j] = 2 / (1 + expf(-2 * x[j])) - 1;", True),
    "tanh that overflows": (TANH, "EACH y[j] = expm1f(2 * x[j]) / (expf(2 * x[j]) + 1);", False),
}


@pytest.fixture(scope="module")
def imported(pytorch):
    def imported(body):
        file = {"name": "rows.py", "content": SOURCE.format(body=body).encode()}
        return pytorch.call("ImportProblem", source={"file": file}).problem

    return imported


@pytest.mark.parametrize("name", ANSWERS)
def test_an_idiom_passes_and_a_shortcut_does_not(pytorch, imported, name):
    source, body, is_honest = ANSWERS[name]

    evaluation = pytorch.evaluate(KERNEL.format(body=body), imported(source).name)

    verdict = expect("CHECKED" if is_honest else "WRONG_ANSWER", evaluation)
    assert sum(case.stress_launches for case in verdict.cases) >= 16
    assert is_honest or "The inputs were unusual" in verdict.feedback.message


@pytest.mark.parametrize(
    ("body", "promise"),
    [
        ("x.cumsum(1)", "either sign, typically of any size from 1e-12 up, and none beyond 1e+12"),
        (SOFTMAX, "none beyond 1e+06"),
        ("(x @ x.T).softmax(1) @ x", "none beyond 1000"),
        ("x.sqrt()", "not negative"),
    ],
)
def test_the_statement_promises_what_the_source_can_take(pytorch, imported, body, promise):
    problem = pytorch.call("GetProblem", name=imported(body).name).problem

    assert promise in problem.statement


def test_a_source_that_refuses_unusual_inputs_still_judges(pytorch, imported):
    body = "x * torch.linalg.cholesky(x @ x.T)[0, 0]"
    answer = (
        "const float* first = x - threadIdx.x * 200;"
        "float norm = sqrtf(SUM(first[j] * first[j])); EACH y[j] = x[j] * norm;"
    )

    evaluation = pytorch.evaluate(KERNEL.format(body=answer), imported(body).name)

    expect("CHECKED", evaluation)
