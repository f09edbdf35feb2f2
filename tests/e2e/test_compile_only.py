"""--compile-only: errors, registers and spills for any card, with none here."""

import pytest
from harness import (
    EXIT_REJECTED,
    EXIT_USAGE,
    HONEST,
    WRONG,
    adding,
    expect,
    kernel,
    line_of,
    planned,
    refused,
    run,
    statement_of,
)

CLUSTERED = adding('asm volatile("barrier.cluster.arrive;");')
TRITON_ADD = """
import triton, triton.language as tl

@triton.jit
def add(a, b, c, n):
    i = tl.program_id(0) * 256 + tl.arange(0, 256)
    tl.store(c + i, tl.load(a + i, i < n) + tl.load(b + i, i < n), i < n)

def solution(a, b, c, n):
    add[(triton.cdiv(n, 256),)](a, b, c, n)
"""


def compiled(server, source, architecture, **fields):
    return server.evaluate(source, compile_only=True, architecture=architecture, **fields)


def test_command_needs_no_server_and_runs_nothing(local, write, tmp_path):
    receipt = tmp_path / "receipt.json"
    options = ["--compile-only", "--arch", "sm_86", "--receipt", receipt, *local]

    result = run("eval", "vector_add", write("add.cu", WRONG), *options)

    assert result.code == 0, result.err
    assert result.out.startswith("COMPILED  vector_add for sm_86\n")
    assert "registers" in result.out
    verdict = statement_of(receipt.read_text())["predicate"]
    assert (verdict["outcome"], verdict["compile_only"]) == ("COMPILED", True)
    assert not verdict.get("cases")


@pytest.mark.parametrize(
    ("asked", "built", "blocks_per_sm"),
    [("", "sm_90a", 8), ("sm_80", "sm_80", 8), ("sm_89", "sm_89", 6), ("sm_120", "sm_120a", 6)],
)
def test_report_is_of_that_generation(server, asked, built, blocks_per_sm):
    verdict = expect("COMPILED", compiled(server, HONEST, asked, want_ptx=True))

    assert verdict.device.architecture == built
    assert f".target {built}" in verdict.feedback.ptx
    assert verdict.feedback.kernels[0].registers > 0
    assert verdict.feedback.kernels[0].blocks_per_sm == blocks_per_sm


def test_instruction_of_a_later_generation_is_an_error_only_before_it(server):
    expect("COMPILED", compiled(server, CLUSTERED, "sm_90"))
    assert "sm_90" in expect("COMPILE_ERROR", compiled(server, CLUSTERED, "sm_89")).feedback.message


def test_shared_memory_is_that_of_the_card(server):
    source = planned("add<<<cdiv(n, 256), 256, 150000>>>(a, b, c, n)")

    expect("COMPILED", compiled(server, source, "sm_80"))
    expect("INVALID_PLAN", compiled(server, source, "sm_86"))


def test_binary_is_audited(server):
    expect("FORBIDDEN", compiled(server, adding("c[i] = *(float*)malloc(4);"), "sm_100"))


def test_bulk_copies_pass_the_audit_on_sm_120(server):
    verdict = expect("COMPILED", compiled(server, kernel("bulk_copy.cu"), "sm_120", want_ptx=True))

    assert "cp.async.bulk.tensor" in verdict.feedback.ptx


def test_triton_is_compiled_too(pytorch):
    verdict = expect("COMPILED", compiled(pytorch, {"add.py": TRITON_ADD}, "sm_80"))

    assert verdict.feedback.kernels[0].name.startswith("add[")


def test_error_in_either_side_of_a_comparison_is_found(server, write):
    broken = adding("nonsense();")
    sides = [write("old.cu", broken), write("new.cu", HONEST)]

    result = server.run("compare", "vector_add", *sides, "--compile-only")

    assert result.code == EXIT_REJECTED
    assert f"In the old kernel: old.cu:{line_of('nonsense', broken)}" in result.out


def test_bad_requests_name_their_cause(server, write):
    with refused("INVALID_ARGUMENT", "'sm_75' is none of sm_80, sm_86"):
        compiled(server, HONEST, "sm_75")
    with refused("INVALID_ARGUMENT", "for compiling only"):
        server.evaluate(architecture="sm_80")

    result = server.run("eval", "vector_add", write("add.cu", HONEST), "--arch", "sm_80")
    assert (result.code, "--compile-only" in result.err) == (EXIT_USAGE, True)
