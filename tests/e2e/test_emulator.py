"""What emulation runs, and what it leaves to a GPU."""

import pytest
from harness import ADD, adding, expect, kernel, planned, with_add


@pytest.mark.parametrize(
    "name",
    ["shared_memory", "shuffles", "votes", "atomics", "vector_types", "halves", "intrinsics"],
)
def test_self_checking_kernel_passes(server, name):
    verdict = expect("CHECKED", server.evaluate(with_add(f"{name}.cu")))
    assert "done" in verdict.feedback.output


def test_failed_assertion_names_its_line(server):
    verdict = expect("RUNTIME_ERROR", server.evaluate(adding("assert(i != 200);")))
    assert "kernel.cu:7" in verdict.feedback.message
    assert "i != 200" in verdict.feedback.message


def test_barrier_deadlock_is_reported(server):
    body = "if (threadIdx.x == 0) __syncthreads(); else __syncwarp();"
    source = planned("stuck<<<1, 32>>>()", f"{ADD}__global__ void stuck() {{ {body} }}\n")

    verdict = expect("RUNTIME_ERROR", server.evaluate(source))

    assert "deadlock" in verdict.feedback.message


@pytest.mark.parametrize("name", ["inline_ptx", "wmma", "cub"])
def test_what_needs_a_gpu_is_unsupported(server, name):
    verdict = expect("UNSUPPORTED", server.evaluate(with_add(f"{name}.cu")))
    assert "needs a GPU" in verdict.feedback.message
    assert verdict.submission.compiler.startswith("NVRTC")


def test_bad_ptx_is_a_compile_error_all_the_same(server):
    source = kernel("inline_ptx.cu").replace("add.f32", "sum.f32")
    verdict = expect("COMPILE_ERROR", server.evaluate(source))
    assert "sum" in verdict.feedback.message


@pytest.mark.parametrize(
    ("statement", "tensor"),
    [
        pytest.param("if (i == n) c[i] = 0;", "c", id="one past the output"),
        pytest.param("if (i == 0) c[-1] = 0;", "c", id="one before the output"),
        pytest.param("if (i == 0) c[0] += 0 * a[n + 1000000];", "a", id="far past an input"),
    ],
)
def test_stray_access_names_the_tensor(server, statement, tensor):
    verdict = expect("MEMORY_FAULT", server.evaluate(adding(statement)))
    assert tensor in verdict.feedback.message.replace(",", " ").split()


def test_outputs_start_as_poison(server):
    accumulating = ADD.replace("c[i] =", "c[i] +=")
    source = planned("add<<<cdiv(n, 256), 256>>>(a, b, c, n)", accumulating)

    verdict = expect("WRONG_ANSWER", server.evaluate(source))

    assert "nan" in verdict.feedback.message.lower()
