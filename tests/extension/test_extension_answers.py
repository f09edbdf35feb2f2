"""Right answers, whose results are checked under emulation. They assert more as they run."""

from pathlib import Path

import pytest
from harness import expect

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def checked(pytorch):
    """Gives the verdict of one of the answers."""
    file = {"name": "linear_relu.py", "content": (HERE / "linear_relu.py").read_bytes()}
    problem = pytorch.call("ImportProblem", source={"file": file}).problem.name

    def checked(name):
        files = {"answer.py": (HERE / "answers" / name).read_text()}
        return expect("CHECKED", pytorch.evaluate(files, problem))

    return checked


def test_kernels_of_two_extensions_use_pytorchs_types(checked):
    names = " ".join(kernel.name for kernel in checked("kernels.py").feedback.kernels)

    assert all(name in names for name in ("add_terms", "count", "finish"))


def test_values_pass_through_a_module_and_through_torch_ops(checked):
    assert list(checked("binding.py").library_operators) == ["mm"]


def test_operators_are_called_from_cpp(checked):
    assert {"mm", "cumsum", "where"} <= set(checked("operators.py").library_operators)


def test_products_of_cublas_are_library_steps(checked):
    verdict = checked("cublas.py")

    assert {"mm", "addmm", "baddbmm"} <= set(verdict.library_operators)
    assert "math mode was ignored" in verdict.feedback.compiler_log
    assert "CUBLAS_STATUS_INVALID_VALUE: m=8" in verdict.feedback.compiler_log
