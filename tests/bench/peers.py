"""Runs the kernels of kernels/ under Triton's do_bench or under pygpubench, and prints one JSON object.

Needs PyTorch, Triton, pygpubench and nvcc.
"""

import ctypes
import functools
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

KERNELS = Path(__file__).resolve().parent / "kernels"
MAX_DYNAMIC_SHARED_SIZE_BYTES = 8
# The scored cases of each problem.
CASES: dict[str, dict[str, tuple[int, ...]]] = {
    "vector_add": {"medium": (1 << 22,), "large": (1 << 25,)},
    "softmax": {"medium": (4096, 1024), "large": (4096, 8192)},
    "matmul_bf16": {"square": (4096, 4096, 4096), "rectangular": (1024, 11008, 4096)},
}


@functools.cache
def load(problem: str, name: str, shared: int) -> tuple[ctypes.CDLL, ctypes.c_void_p]:
    driver, module, function = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), ctypes.c_void_p()
    cubin = Path(os.environ["BENCH_CUBINS"], problem).read_bytes()
    if (
        driver.cuModuleLoadData(ctypes.byref(module), cubin)
        or driver.cuModuleGetFunction(ctypes.byref(function), module, name.encode())
        or driver.cuFuncSetAttribute(function, MAX_DYNAMIC_SHARED_SIZE_BYTES, shared)
    ):
        raise RuntimeError(f"cannot load {name}")
    return driver, function


def launch(problem: str, name: str, grid: tuple[int, int], shared: int, *arguments: Any) -> None:
    driver, function = load(problem, name, shared)
    values = [
        ctypes.c_int(value) if isinstance(value, int) else ctypes.c_void_p(value.data_ptr()) for value in arguments
    ]
    pointers = (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))
    if driver.cuLaunchKernel(function, *grid, 1, 256, 1, 1, shared, None, pointers, None):
        raise RuntimeError(f"cannot launch {name}")


def vector_add(c: Any, a: Any, b: Any) -> None:
    launch("vector_add", "add", (-(-len(a) // 1024), 1), 0, a, b, c, len(a))


def softmax(y: Any, x: Any) -> None:
    launch("softmax", "softmax", (len(x), 1), 0, x, y, x.shape[1])


def matmul_bf16(c: Any, a: Any, b: Any) -> None:
    launch("matmul_bf16", "matmul", (len(a) // 128, len(b) // 256), 4 * 384 * 128 + 1024, a, b, c, *b.shape)


def test_case(*, seed: int, problem: str, case: str) -> tuple[tuple[Any, ...], tuple[Any, float, float]]:
    """The arguments, output first, and the expected output with its tolerances."""
    import torch

    draw = functools.partial(torch.randn, device="cuda", generator=torch.Generator("cuda").manual_seed(seed))
    shape = CASES[problem][case]
    if problem == "vector_add":
        inputs = [draw(shape), draw(shape)]
        expected = inputs[0] + inputs[1]
    elif problem == "softmax":
        inputs = [draw(shape)]
        expected = torch.softmax(inputs[0], 1)
    else:
        inputs = [draw(rows, shape[2], dtype=torch.bfloat16) for rows in shape[:2]]
        expected = inputs[0] @ inputs[1].T
    return (torch.empty_like(expected), *inputs), (expected, 1e-5, 1e-5)


def with_do_bench() -> dict[str, Any]:
    """For each case, 10 pairs of runs of the same kernel, in microseconds."""
    from triton.testing import do_bench

    pairs = {}
    for problem, cases in CASES.items():
        for case in cases:
            run = functools.partial(globals()[problem], *test_case(seed=1, problem=problem, case=case)[0])
            pairs[f"{problem} {case}"] = [[1000 * do_bench(run) for _ in range(2)] for _ in range(10)]
    return {"pairs": pairs}


def with_pygpubench(problem: str) -> dict[str, Any]:
    """One verdict, on the smaller scored case alone, with the kernel compiled beforehand."""
    import pygpubench

    start = time.monotonic()
    arguments = {"problem": problem, "case": "medium"}
    result = pygpubench.do_bench_isolated(
        f"peers.{problem}", test_case, arguments, 100, 5, timeout=60, allow_root=os.getuid() == 0
    )
    if result.errors:
        raise RuntimeError(f"pygpubench found {result.errors} wrong elements")
    return {"seconds": time.monotonic() - start, "mean_us": pygpubench.basic_stats(result.time_us).mean}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["BENCH_CUBINS"] = folder
        for problem in sys.argv[2:] or CASES:
            command = ["nvcc", "-cubin", "-gencode=arch=compute_90a,code=sm_90a", "-o", f"{folder}/{problem}"]
            subprocess.run([*command, KERNELS / f"{problem}.cu"], check=True)
        print(json.dumps(with_do_bench() if sys.argv[1] == "do_bench" else with_pygpubench(sys.argv[2])))


if __name__ == "__main__":
    main()
