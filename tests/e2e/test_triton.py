"""Triton through the server.

Emulation cannot run it, so the best outcome is UNSUPPORTED with the kernels' reports.
"""

import sys

import pytest
from harness import REPOSITORY, expect, line_of


def sample(name):
    return (REPOSITORY / "tests/triton/kernels" / name).read_text()


@pytest.fixture(scope="module")
def triton(pytorch):
    return pytorch


def test_command_line_gets_reports_and_ptx(triton, write, tmp_path):
    source = write("softmax.py", sample("softmax.py"))

    result = triton.run(
        "eval", "softmax", source, "--json", "--compile-only", "--ptx", tmp_path / "ptx"
    )

    assert (result.json["outcome"], result.code) == ("COMPILED", 0), result.out
    reports = result.json["feedback"]["kernels"]
    assert len(reports) > 1
    assert all(report["registers"] > 0 and report["occupancy"] > 0 for report in reports)
    assert (tmp_path / "ptx").read_text().count(".visible .entry") == len(reports)


def test_tensor_descriptors_pass_the_judges_check(triton):
    files = {"matmul.py": sample("matmul_bf16_descriptors.py")}

    feedback = expect("UNSUPPORTED", triton.evaluate(files, "matmul_bf16", want_ptx=True)).feedback

    assert "wgmma" in feedback.ptx
    assert "cp.async.bulk.tensor" in feedback.ptx
    assert feedback.kernels[0].dynamic_shared_bytes > 48 << 10


def test_computing_in_pytorch_is_forbidden(triton):
    source = sample("vector_add_in_pytorch.py")
    feedback = expect("FORBIDDEN", triton.evaluate({"add.py": source})).feedback
    assert "add" in feedback.message
    assert (feedback.file, feedback.line) == ("add.py", line_of("torch.add", source))


def test_compiler_options_are_refused(triton):
    evaluation = triton.evaluate({"add.py": sample("vector_add.py")}, options={"fast_math": True})
    assert "options are for CUDA" in expect("COMPILE_ERROR", evaluation).feedback.message


def test_worker_without_triton_says_so(serve):
    evaluation = serve("--python", sys.executable).evaluate({"add.py": sample("vector_add.py")})
    assert expect("UNSUPPORTED", evaluation).missing_language == "triton"
