"""PTX with a plan, and the languages whose way in it is."""

import pytest
from harness import HONEST, PLAN, expect, kernel, line_of

PTX = kernel("add.ptx")
BARE_PTX = PTX.partition("*/")[2]


def compiled(server, source, **fields):
    return server.evaluate(source, compile_only=True, **fields)


@pytest.mark.parametrize("name", ["add.ptx", "kernel.cu"])
def test_ptx_is_known_by_its_text_and_assembled(server, name):
    verdict = expect("COMPILED", compiled(server, {name: PTX}))

    (report,) = verdict.feedback.kernels
    assert (report.name, report.threads) == ("add", 128)
    assert report.registers > 0
    assert verdict.submission.compiler == "ptxas"


def test_output_of_a_compiler_is_taken_unchanged_beside_a_plan(server):
    ptx = expect("COMPILED", compiled(server, HONEST, want_ptx=True)).feedback.ptx
    plan = PLAN.replace("add<<<", "_Z3addPKfS0_Pfi<<<")

    expect("COMPILED", compiled(server, {"add.ptx": ptx, "plan.txt": plan}))


def test_emulation_says_that_it_needs_a_gpu(server):
    assert "needs a GPU" in expect("UNSUPPORTED", server.evaluate(PTX)).feedback.message


def test_error_has_its_line(server):
    source = PTX.replace("fma.rn.f32", "fmx.rn.f32")

    feedback = expect("COMPILE_ERROR", compiled(server, {"add.ptx": source})).feedback

    assert (feedback.file, feedback.line) == ("add.ptx", line_of("fmx", source))
    assert "fmx" in feedback.message


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (BARE_PTX, "PTX needs a plan"),
        (PTX.replace("add<<<", "sum<<<"), "no entry sum. It has add"),
        (PTX.replace("n, 1.0)", "n)"), "takes 5 arguments"),
        (PTX.replace("n, 1.0)", "a, 1.0)"), "'a' is a tensor, but the parameter is not a pointer"),
        (PTX.replace("n, 1.0)", "1 << 32, 1.0)"), "does not fit"),
    ],
)
def test_mistake_in_the_plan(server, source, words):
    assert words in expect("INVALID_PLAN", compiled(server, source)).feedback.message


def test_ptx_is_audited(server):
    allocating = PTX.replace(
        ".visible", ".extern .func (.param .b64 r) malloc(.param .b64 s);\n.visible"
    )
    call = "{ .param .b64 r; .param .b64 s; st.param.b64 [s], 4; call (r), malloc, (s); }"

    verdict = expect("FORBIDDEN", compiled(server, allocating.replace("@beyond ret;", call)))

    assert "imports malloc" in verdict.feedback.message


def test_cubin_is_never_taken(server):
    verdict = expect("FORBIDDEN", server.evaluate({"add.cubin": b"\x7fELF\0", "plan.txt": PLAN}))

    assert "Submit its PTX" in verdict.feedback.message


@pytest.mark.parametrize(
    ("statement", "language"),
    [("import cutlass.cute as cute", "CuTe DSL"), ("from cupy import RawKernel", "CuPy")],
)
def test_language_that_cannot_be_recorded_is_shown_the_way_in(pytorch, statement, language):
    source = f"import torch\n{statement}\ndef solution(a, b, c): pass\n"

    feedback = expect("UNSUPPORTED", pytorch.evaluate({"answer.py": source})).feedback

    assert feedback.message.startswith(language)
    assert "Submit the PTX that it generates, with a plan" in feedback.message
    assert feedback.line == 2
