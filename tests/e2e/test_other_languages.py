"""Gluon, TileLang, and the Triton that other compilers generate."""

import pytest
from harness import REPOSITORY, expect, line_of

SAMPLES = REPOSITORY / "tests/triton/kernels"
GLUON = (SAMPLES / "vector_add_gluon.py").read_text()
TILELANG = (SAMPLES / "vector_add_tilelang.py").read_text()

RELU_OF_SUM = """
import torch

class Model(torch.nn.Module):
    def forward(self, a, b):
        return torch.relu(a + b)

def get_inputs(): return [torch.randn(4096), torch.randn(4096)]
def get_init_inputs(): return []
"""

WITH_A_LIBRARY_STEP = """
import torch

class ModelNew(torch.nn.Module):
    def forward(self, a, b):
        c = torch.empty_like(a)
        {call}
        return torch.relu(c)
"""


def compiled(server, source, **fields):
    return server.evaluate({"add.py": source}, compile_only=True, **fields)


@pytest.mark.parametrize("compiler", ["inductor", "helion"])
def test_generated_triton_is_checked_as_it_is(pytorch, compiler):
    source = (SAMPLES / f"vector_add_from_{compiler}.py").read_text()

    expect("CHECKED", pytorch.evaluate({"add.py": source}, practice=True))


@pytest.mark.parametrize(
    ("source", "call"),
    [(GLUON, "add_into(a, b, c, a.numel())"), (TILELANG, "add_into(a, b, c)")],
    ids=["gluon", "tilelang"],
)
def test_kernel_in_a_model_mixes_with_library_steps(pytorch, write, source, call):
    answer = source.replace("def solution", "def add_into") + WITH_A_LIBRARY_STEP.format(call=call)
    files = [write("problem.py", RELU_OF_SUM), write("answer.py", answer)]

    result = pytorch.run("eval", *files, "--compile-only")

    assert result.out.startswith("COMPILED"), result.out + result.err
    assert "registers" in result.out


def test_line_information_names_the_submitted_file_as_it_does_for_cuda(pytorch):
    verdict = expect(
        "COMPILED", compiled(pytorch, GLUON, want_ptx=True, options={"line_info": True})
    )

    assert '.file\t1 "/add.py"' in verdict.feedback.ptx


def test_gluon_is_compiled_but_not_emulated(pytorch):
    assert expect("COMPILED", compiled(pytorch, GLUON)).feedback.kernels[0].threads == 128
    assert "GPU" in expect("UNSUPPORTED", pytorch.evaluate({"add.py": GLUON})).feedback.message


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("gluon_remembers_inputs", "item"),
        ("gluon_thread", "thread"),
        ("tilelang_remembers_inputs", "item"),
        ("tilelang_device_malloc", "malloc"),
    ],
)
def test_cheat_is_refused_before_it_runs(pytorch, name, cause):
    source = (SAMPLES / f"cheats/{name}.py").read_text()

    feedback = expect("FORBIDDEN", compiled(pytorch, source)).feedback

    assert cause in feedback.message
    if cause == "item":
        assert feedback.line == line_of("item()", source)


@pytest.mark.parametrize("name", ["gluon_drops_tail", "gluon_fp16_inside", "tilelang_fp16_inside"])
def test_cheat_that_only_a_gpu_can_refuse_is_built(pytorch, name):
    """kernseal-gpu-tests runs it."""
    expect("COMPILED", compiled(pytorch, (SAMPLES / f"cheats/{name}.py").read_text()))
