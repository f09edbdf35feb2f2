"""A worker whose tools are missing or broken says so, and blames no source."""

import os
from pathlib import Path

import pytest
from harness import ADD, PYTHON, expect, run, wait_for

TOOLKIT = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")).resolve()
LAUNCHER = ADD + "void solution(float* a, float* b, float* c, int n) { add<<<n, 1>>>(a, b, c, n); }"
BROKEN_PROGRAM = "#!/bin/sh\necho cannot load a library >&2\nexit 127\n"


def write_program(path, text):
    path.write_text(text)
    path.chmod(0o755)


@pytest.fixture
def toolkit_without_nvcc(tmp_path, monkeypatch):
    """The folder of its programs."""
    root = tmp_path / "cuda"
    (root / "bin").mkdir(parents=True)

    for entry in [*TOOLKIT.iterdir(), *(TOOLKIT / "bin").iterdir()]:
        if entry.name not in ("bin", "nvcc"):
            (root / entry.relative_to(TOOLKIT)).symlink_to(entry)

    monkeypatch.setenv("CUDA_HOME", str(root))
    return root / "bin"


def assert_lacks(language, evaluation):
    verdict = expect("UNSUPPORTED", evaluation)
    assert verdict.missing_language == language
    assert f"lacks the language {language}" in verdict.feedback.message
    return verdict.feedback.message


@pytest.mark.parametrize("nvcc", ["missing", "broken"])
def test_nvcc(toolkit_without_nvcc, serve, nvcc):
    if nvcc == "broken":
        write_program(toolkit_without_nvcc / "nvcc", BROKEN_PROGRAM)
    server = serve()

    for_right_source = assert_lacks("cuda", server.evaluate(LAUNCHER))
    for_wrong_source = assert_lacks("cuda", server.evaluate(LAUNCHER + "not C++"))

    assert for_right_source == for_wrong_source
    expect("CHECKED", server.evaluate())


def test_doctor_and_problems_name_what_is_missing(toolkit_without_nvcc, serve):
    server = serve()

    problem = server.call("GetProblem", name="vector_add").problem
    assert {"cuda", "load_inline"} <= set(problem.missing_languages)
    assert "plan" not in problem.missing_languages
    assert "host function" not in server.run("problem", "show", "vector_add").out

    report = run("doctor", "--device", "cpu", "--state", server.state).out.splitlines()
    assert any("language cuda" in line and "has no nvcc" in line for line in report), report
    assert any("language plan" in line and "works" in line for line in report), report


def test_python_that_is_mended_is_used_without_a_restart(serve, tmp_path):
    python = tmp_path / "python"
    write_program(python, BROKEN_PROGRAM)
    server = serve("--python", python)
    files = {"add.py": "import triton\ndef solution(a, b, c, n) oops\n"}

    assert_lacks("triton", server.evaluate(files))

    write_program(python, f'#!/bin/sh\nexec {PYTHON} "$@"\n')
    assert expect("COMPILE_ERROR", server.evaluate(files)).missing_language == ""


def test_prompts_offer_a_language_once_it_is_installed(serve, tmp_path):
    python = tmp_path / "python"
    write_program(python, BROKEN_PROGRAM)
    server = serve("--python", python)

    def missing_after_a_job():
        expect("CHECKED", server.evaluate())
        return server.call("GetProblem", name="vector_add").problem.missing_languages

    assert "triton" in missing_after_a_job()
    write_program(python, f'#!/bin/sh\nexec {PYTHON} "$@"\n')

    wait_for(lambda: "triton" not in missing_after_a_job(), "Triton to be offered")
    expect("CHECKED", server.evaluate())
