"""Runs the kernels of kernels/ under do_bench or pygpubench, or answers/ under KernelBench.

Usage: peers.py do_bench
       peers.py pygpubench PROBLEM
       peers.py kernelbench

It prints one JSON object, and needs PyTorch, nvcc and that peer.
"""

import ctypes
import functools
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

KERNELS = Path(__file__).resolve().parent / "kernels"
ANSWERS = KERNELS.with_name("answers")
BLOCK = (256, 1, 1)
# The number of this attribute in the driver's CUfunction_attribute.
MAX_DYNAMIC_SHARED_SIZE_BYTES = 8

# The scored cases of each problem.
CASES: dict[str, dict[str, tuple[int, ...]]] = {
    "vector_add": {"medium": (1 << 22,), "large": (1 << 25,)},
    "softmax": {"medium": (4096, 1024), "large": (4096, 8192)},
    "matmul_bf16": {"square": (4096, 4096, 4096), "rectangular": (1024, 11008, 4096)},
}


@functools.cache
def load(problem: str, name: str, shared_bytes: int) -> tuple[ctypes.CDLL, ctypes.c_void_p]:
    """The driver, and a kernel of the problem's cubin. Raises RuntimeError if the driver fails."""
    driver = ctypes.CDLL("libcuda.so.1")
    cubin = Path(os.environ["BENCH_CUBINS"], problem).read_bytes()

    module = ctypes.c_void_p()
    function = ctypes.c_void_p()
    error = (
        driver.cuModuleLoadData(ctypes.byref(module), cubin)
        or driver.cuModuleGetFunction(ctypes.byref(function), module, name.encode())
        or driver.cuFuncSetAttribute(function, MAX_DYNAMIC_SHARED_SIZE_BYTES, shared_bytes)
    )
    if error:
        raise RuntimeError(f"cannot load {name}")

    return driver, function


def launch(
    problem: str, name: str, grid: tuple[int, int], shared_bytes: int, *arguments: Any
) -> None:
    """Launches a kernel with ints and tensors. Raises RuntimeError if the driver fails."""
    driver, function = load(problem, name, shared_bytes)

    values: list[ctypes.c_int | ctypes.c_void_p] = []
    for argument in arguments:
        if isinstance(argument, int):
            values.append(ctypes.c_int(argument))
        else:
            values.append(ctypes.c_void_p(argument.data_ptr()))

    pointer_array = ctypes.c_void_p * len(values)
    pointers = pointer_array(*map(ctypes.addressof, values))

    error = driver.cuLaunchKernel(function, *grid, 1, *BLOCK, shared_bytes, None, pointers, None)
    if error:
        raise RuntimeError(f"cannot launch {name}")


def vector_add(c: Any, a: Any, b: Any) -> None:
    """Launches what the plan of kernels/vector_add.cu does."""
    grid = (math.ceil(len(a) / 1024), 1)
    launch("vector_add", "add", grid, 0, a, b, c, len(a))


def softmax(y: Any, x: Any) -> None:
    """Launches what the plan of kernels/softmax.cu does."""
    grid = (len(x), 1)
    launch("softmax", "softmax", grid, 0, x, y, x.shape[1])


def matmul_bf16(c: Any, a: Any, b: Any) -> None:
    """Launches what the plan of kernels/matmul_bf16.cu does."""
    grid = (len(a) // 128, len(b) // 256)
    shared_bytes = 4 * 384 * 128 + 1024
    launch("matmul_bf16", "matmul", grid, shared_bytes, a, b, c, *b.shape)


LAUNCHERS: dict[str, Callable[..., None]] = {
    "vector_add": vector_add,
    "softmax": softmax,
    "matmul_bf16": matmul_bf16,
}


def test_case(
    *, seed: int, problem: str, case: str
) -> tuple[tuple[Any, ...], tuple[Any, float, float]]:
    """The arguments, output first, and the expected output with its tolerances."""
    import torch

    generator = torch.Generator("cuda").manual_seed(seed)
    draw = functools.partial(torch.randn, device="cuda", generator=generator)
    shape = CASES[problem][case]

    if problem == "vector_add":
        inputs = [draw(shape), draw(shape)]
        expected = inputs[0] + inputs[1]
    elif problem == "softmax":
        inputs = [draw(shape)]
        expected = torch.softmax(inputs[0], 1)
    else:
        m, n, k = shape
        inputs = [draw(m, k, dtype=torch.bfloat16), draw(n, k, dtype=torch.bfloat16)]
        expected = inputs[0] @ inputs[1].T

    output = torch.empty_like(expected)
    return (output, *inputs), (expected, 1e-5, 1e-5)


def with_do_bench() -> dict[str, Any]:
    """For each case, 10 pairs of runs of the same kernel, in microseconds."""
    from triton.testing import do_bench

    def time_us(run: Callable[[], None]) -> Any:
        return 1000 * do_bench(run)

    pairs = {}
    for problem, cases in CASES.items():
        for case in cases:
            arguments = test_case(seed=1, problem=problem, case=case)[0]
            run = functools.partial(LAUNCHERS[problem], *arguments)
            pairs[f"{problem} {case}"] = [[time_us(run), time_us(run)] for _ in range(10)]

    return {"pairs": pairs}


def with_pygpubench(problem: str) -> dict[str, Any]:
    """One verdict, on the smaller scored case alone, with the kernel compiled beforehand.

    Raises RuntimeError if the output is wrong.
    """
    import pygpubench

    case = {"problem": problem, "case": "medium"}
    repeats = 100
    seed = 5
    is_root = os.getuid() == 0

    start = time.monotonic()
    result = pygpubench.do_bench_isolated(
        f"peers.{problem}", test_case, case, repeats, seed, timeout=60, allow_root=is_root
    )
    if result.errors:
        raise RuntimeError(f"pygpubench found {result.errors} wrong elements")
    seconds = time.monotonic() - start

    return {"seconds": seconds, "mean_us": pygpubench.basic_stats(result.time_us).mean}


def with_kernelbench() -> dict[str, Any]:
    """One verdict on the answer of load_inline.py, with its compiling. Raises if it fails."""
    from kernelbench.eval import eval_kernel_against_ref

    problem = (ANSWERS / "problem.py").read_text()
    answer = (ANSWERS / "answer.py").read_text()

    with tempfile.TemporaryDirectory() as folder:
        start = time.monotonic()
        result = eval_kernel_against_ref(
            problem, answer, num_perf_trials=100, measure_performance=True, build_dir=folder
        )
        seconds = time.monotonic() - start

    if not result.correctness:
        raise RuntimeError(f"KernelBench refused the answer: {result.metadata}")
    return {"seconds": seconds}


def main() -> None:
    """Compiles the kernels, and measures them with the peer that the command line names."""
    peer, *problems = sys.argv[1:]
    if peer == "kernelbench":
        print(json.dumps(with_kernelbench()))
        return

    with tempfile.TemporaryDirectory() as folder:
        # pygpubench launches from another process, which inherits this.
        os.environ["BENCH_CUBINS"] = folder

        nvcc = ["nvcc", "-cubin", "-gencode=arch=compute_90a,code=sm_90a"]
        for problem in problems or CASES:
            source = KERNELS / f"{problem}.cu"
            subprocess.run([*nvcc, "-o", f"{folder}/{problem}", source], check=True)

        result = with_do_bench() if peer == "do_bench" else with_pygpubench(problems[0])
        print(json.dumps(result))


if __name__ == "__main__":
    main()
