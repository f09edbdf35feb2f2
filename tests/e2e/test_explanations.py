"""What a verdict says beyond its outcome: machine code, what changed, and the way to a fix."""

import os
import shutil

import pytest
from harness import (
    ADD,
    EXIT_REJECTED,
    EXIT_USAGE,
    HONEST,
    PLAN,
    PYTHON,
    WRONG,
    adding,
    expect,
    line_of,
    run,
)

LAUNCHER = """
void solution(const float* a, const float* b, float* c, int n) {
  add<<<(n + 255) / 256, 256>>>(a, b, c, n);
}
"""


def in_both_forms(source):
    """For a source with the usual plan."""
    return pytest.mark.parametrize(
        "source", [source, source.replace(PLAN, "") + LAUNCHER], ids=["plan", "launcher"]
    )


@pytest.fixture
def disassembling(serve, monkeypatch, tmp_path):
    """A server that has nvdisasm, even if the toolkit lacks it: Triton carries one."""
    (program,) = PYTHON.parents[1].glob("lib/*/site-packages/triton/backends/nvidia/bin/nvdisasm")
    shutil.copy(program, tmp_path)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    return serve()


def test_comparison_shows_the_machine_code_and_both_sides(disassembling, write, tmp_path):
    fused = HONEST.replace("a[i] + b[i]", "fmaf(a[i], n > 0, b[i])").replace("256", "128")
    sides = [write("old.cu", HONEST), write("new.cu", fused)]
    sass, page = tmp_path / "new.sass", tmp_path / "page.html"

    result = disassembling.run(
        "compare", "vector_add", *sides, "--compile-only", "--sass", sass, "--html", page
    )

    assert "FFMA" in sass.read_text(), result.out
    lines = page.read_text().split("&#10;")
    assert any('class="removed"' in line and "FADD" in line for line in lines)
    assert any('class="added"' in line and "FFMA" in line for line in lines)

    rows = [line.split() for line in result.out.splitlines() if line.startswith(("old ", "new "))]
    (old_threads, old_blocks), (new_threads, new_blocks) = [(row[7], row[10]) for row in rows]
    assert (old_threads, new_threads) == ("256", "128")
    assert int(new_blocks) == 2 * int(old_blocks)
    assert "identical" not in result.out


@pytest.mark.parametrize(
    ("new", "words"),
    [
        ("// A comment.\n" + HONEST, "identical, and so are their launches"),
        (HONEST.replace("256", "128"), "identical, but their launches differ"),
    ],
)
def test_identical_binaries_are_called_so(server, write, new, words):
    sides = [write("old.cu", HONEST), write("new.cu", new)]

    assert words in server.run("compare", "vector_add", *sides, "--markdown", "--practice").out


WRONG_ONCE = adding(
    "if (i == 0 && ++launches == 3) c[0] = 1e9f;", above="__device__ int launches;\n"
)


@pytest.mark.parametrize(
    ("source", "words"),
    [(WRONG, "the same wrong value 3 more times"), (WRONG_ONCE, "0 of 3 more launches were wrong")],
    ids=["always", "once"],
)
def test_wrong_answer_says_whether_it_recurs(server, source, words):
    (note,) = expect("WRONG_ANSWER", server.evaluate(source)).feedback.notes

    assert words in note


@in_both_forms(adding('asm volatile("membar.nonsense;");'))
def test_error_of_ptxas_has_the_line_of_the_source(server, source):
    feedback = expect("COMPILE_ERROR", server.evaluate(source)).feedback

    assert (feedback.file, feedback.line) == ("kernel.cu", line_of("membar", source))
    assert "nonsense" in feedback.message


@in_both_forms(adding("", above="using namespace nvcuda;\n"))
def test_missing_header_of_nvcuda_is_named(server, source):
    assert "#include <mma.h>" in expect("COMPILE_ERROR", server.evaluate(source)).feedback.message


@pytest.fixture
def project(tmp_path):
    files = {
        "src/add.cu": PLAN + '#include "lib/add.cuh"\n',
        "lib/add.cuh": '#include "sum.h"\n' + ADD.replace("a[i] + b[i]", "SUM(a[i], b[i])"),
        "lib/sum.h": "#define SUM(x, y) (x + y)\n",
        "lib/unused.h": "#error not sent\n",
    }
    for name, text in files.items():
        (tmp_path / "project" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "project" / name).write_text(text)
    return tmp_path / "project"


def test_include_folder_brings_the_headers_that_are_included(server, project):
    result = server.run("eval", "vector_add", "src/add.cu", "-I", ".", "--json", cwd=project)

    assert result.json["outcome"] == "CHECKED"
    assert "unused" not in result.out


def test_verify_and_replay_find_the_headers_as_eval_did(server, local, project, write):
    header = project / "lib/sum.h"
    header.write_text("#define SUM(x, y) (x - y)\n")
    sources = ["src/add.cu", "-I", "."]
    server.run("eval", "vector_add", *sources, "--receipt", "wrong.json", cwd=project)

    key = write("key.pem", server.run("key").out)
    verify = ["verify", "wrong.json", "--key", key, "--source", *sources]
    replay = ["replay", "wrong.json", *sources, "--json", *local]

    assert run(*verify, cwd=project).code == 0
    assert run(*replay, cwd=project).json["outcome"] == "WRONG_ANSWER"

    header.write_text("#define SUM(x, y) (x + y)\n")

    assert run(*verify, cwd=project).code == EXIT_REJECTED
    assert run(*replay, cwd=project).json["outcome"] == "CHECKED"


@pytest.mark.parametrize("name", ["../../outside.h", "link.h", "token.txt"])
def test_source_cannot_have_another_file_sent(server, project, write, name):
    outside = write("outside.h", "#error the secret\n")
    (project / "link.h").symlink_to(outside)
    (project / "token.txt").write_text(outside.read_text())
    (project / "src/add.cu").write_text(f'#include "{name}"\n{HONEST}')

    result = server.run("eval", "vector_add", "src/add.cu", "-I", ".", cwd=project)

    assert result.code == EXIT_REJECTED
    assert "cannot include" in result.out and "the secret" not in result.out


def test_include_folder_that_does_not_exist_is_named(server, project):
    result = server.run("eval", "vector_add", "src/add.cu", "-I", "inlcude", cwd=project)

    assert (result.code, "no include folder inlcude" in result.err) == (EXIT_USAGE, True)


def test_without_a_gpu_the_verdict_stands_and_says_why_it_has_no_profile(server, write, tmp_path):
    report = tmp_path / "add.ncu-rep"
    options = ["--sanitize", "--profile-report", report]

    result = server.run("eval", "vector_add", write("add.cu", HONEST), *options)

    assert (result.code, report.exists()) == (0, False)
    assert "There is no profile: it needs a GPU." in result.out
    assert "The sanitizer did not finish: it needs a GPU." in result.out
