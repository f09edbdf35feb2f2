"""A launcher just under and just over each limit, and what it is told when it goes wrong."""

import re

import pytest
from harness import expect, kernel, line_of, planned
from stubs import service

SOURCE = kernel("launchers/mistakes.cu")
# The names in the source's enum, in order.
MISTAKES = re.findall(r"^  k(\w+)", SOURCE, re.MULTILINE)
OLD = planned(
    "copy<<<n, 1>>>(x, y)",
    "__global__ void copy(float* x, float* y) { y[blockIdx.x] = x[blockIdx.x]; }\n",
)


@pytest.fixture
def evaluate(server):
    """The shape chooses the mistake, so the source is compiled only once."""

    def evaluate(mistake="None", amount=1, tensors="f32 x[n] -> f32 y[n]", shape=None):
        shape = shape or f"n=8, mistake={MISTAKES.index(mistake) + 1}, amount={amount}"
        interface = {"tensors": tensors, "shapes": [shape]}
        old = service.SourceFile(name="old.cu", content=OLD.encode())
        return server.evaluate(SOURCE, "", old_files=[old], interface=interface)

    return evaluate


@pytest.mark.parametrize(
    ("mistake", "most", "cause"),
    [
        ("SharedKib", 48, "cudaFuncSetAttribute raises that"),
        ("Steps", 4096, "more than 4096 launches"),
        ("Allocations", 256, "more than 256 scratch tensors; cudaFree gives nothing back"),
        ("UploadKib", 1024, "over the limit of 1 MiB"),
        ("Threads", 1024, "over the limit of (1024"),
        ("SymbolBytes", 16, "does not fit four, which has 16"),
        ("CopiedFloats", 8, "does not fit x, which has 32"),
        ("Cluster", 8, "cudaFuncAttributeNonPortableClusterSizeAllowed"),
    ],
)
def test_limit(evaluate, mistake, most, cause):
    expect("CHECKED", evaluate(mistake, most))

    over = expect("INVALID_PLAN", evaluate(mistake, most + 1))
    assert cause in over.feedback.message


@pytest.mark.parametrize(
    ("mistake", "most", "cause"),
    [("MappedFloats", 8, "a tensor map of 36 bytes"), ("Box", 256, "must be 1 to 256")],
)
def test_limit_of_a_tensor_map(evaluate, mistake, most, cause):
    within = expect("UNSUPPORTED", evaluate(mistake, most))
    assert "tensor maps need a GPU" in within.feedback.message

    over = expect("INVALID_PLAN", evaluate(mistake, most + 1))
    assert cause in over.feedback.message


def test_scratch_over_the_limit(evaluate):
    verdict = expect("INVALID_PLAN", evaluate("ScratchMib", 257))
    assert "limit of 256 MiB" in verdict.feedback.message


@pytest.mark.parametrize(
    ("mistake", "outcome", "cause"),
    [
        ("RaggedCluster", "INVALID_PLAN", "not a whole number of clusters"),
        ("EmptyGrid", "INVALID_PLAN", "idle: the grid (0, 1, 1) is empty"),
        ("WritesInput", "INVALID_PLAN", "writes to x, which is read-only"),
        ("LaunchesNothing", "WRONG_ANSWER", "y[0]"),
    ],
)
def test_bad_list(evaluate, mistake, outcome, cause):
    assert cause in expect(outcome, evaluate(mistake)).feedback.message


@pytest.mark.parametrize(
    ("mistake", "call"), [("Managed", "cudaMallocManaged"), ("ElapsedTime", "cudaEventElapsedTime")]
)
def test_forbidden_call_gets_its_line(evaluate, mistake, call):
    feedback = expect("FORBIDDEN", evaluate(mistake)).feedback
    assert call in feedback.message
    assert (feedback.file, feedback.line) == ("kernel.cu", line_of(call, SOURCE))


@pytest.mark.parametrize(
    ("mistake", "printed"),
    [("Asserts", "n < 0"), ("Throws", "an odd size"), ("Exits", "giving up at 8")],
)
def test_launcher_that_does_not_return_shows_what_it_printed(evaluate, mistake, printed):
    feedback = expect("RUNTIME_ERROR", evaluate(mistake)).feedback
    assert "the launcher ended" in feedback.message
    assert printed in feedback.compiler_log


@pytest.mark.parametrize(
    ("tensors", "shape", "cause"),
    [
        (
            "f32 x[n] -> f32 y[n]",
            "n=8",
            "takes 5 arguments, but this problem calls void solution(x, y, n)",
        ),
        (
            "f32 x[n], f32 w[n] -> f32 y[n]",
            "n=8, m=1",
            "argument y of void solution(x, w, y, n, m): it must be a pointer",
        ),
        (
            "f32 x[n] -> f32 y[n]",
            "n=8, mistake=1, amount=32768",
            "32768 does not fit a signed 16-bit",
        ),
    ],
    ids=["count", "kind", "width"],
)
def test_wrong_signature(evaluate, tensors, shape, cause):
    feedback = expect("INVALID_PLAN", evaluate(tensors=tensors, shape=shape)).feedback
    assert cause in feedback.message
    assert feedback.line == line_of("void solution", SOURCE)
