"""Runs answers as KernelBench would, without kernseal, and times them in a CUDA graph.

An answer's file is named PROBLEM.ANYTHING.py, and its problem is PROBLEM.py in another folder.
Nothing here is confined, so use a machine that may run a stranger's code. Results are appended to a
file as they come, and a later run with the same file does only what is missing.
"""

import argparse
import importlib.util
import multiprocessing
import os
import signal
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import torch
from results import Record, Results

# KernelBench's own, for fp32.
TOLERANCE = 1e-4
# Results are compared in pieces of so many elements, since some fill much of the card.
PIECE = 1 << 27
# Reading this many elements empties L2.
FLUSH = 1 << 26
TURNS = 5
SETTLING_SECONDS = 0.3
# The default stream cannot be captured. Kernels that name no stream are built to use this one.
STREAM_PER_THREAD = 2


def load(path: Path) -> Any:
    # Many answers give their extensions the same name.
    os.environ["TORCH_EXTENSIONS_DIR"] = str(Path("extensions", path.stem).resolve())
    os.environ["NVCC_APPEND_FLAGS"] = "--default-stream per-thread"

    specification = importlib.util.spec_from_file_location(path.stem.replace(".", "_"), path)
    assert specification is not None and specification.loader is not None
    module = importlib.util.module_from_spec(specification)
    sys.modules[specification.name] = module
    specification.loader.exec_module(module)
    return module


def build(answer: Path, _problem: Path) -> Record:
    load(answer)
    return {}


def seeded(make: Callable[..., Any], *arguments: Any) -> Any:
    torch.manual_seed(42)
    with torch.device("cuda"):
        return make(*arguments)


def median_us(turn: Callable[[], Any]) -> float:
    """Each turn meets a cold cache, and is queued behind the flush, as kernseal's are."""
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    flush = torch.ones(FLUSH, device="cuda")

    # For a while after gigabytes are freed or allocated, kernels that lean on memory are slower.
    turn()
    torch.cuda.synchronize()
    time.sleep(SETTLING_SECONDS)

    times: list[float] = []
    for _ in range(TURNS):
        flush.sum()
        start.record()
        turn()
        end.record()
        torch.cuda.synchronize()
        times.append(1000 * start.elapsed_time(end))
    return statistics.median(times)


def time_both_ways(call: Callable[[], Any]) -> Record:
    """An answer that waits for the GPU cannot be captured, and has only the time of plain calls."""
    times: Record = {"called_us": median_us(call)}

    graph = torch.cuda.CUDAGraph()
    try:
        with torch.cuda.graph(graph, stream=torch.cuda.current_stream()):
            call()
    except RuntimeError as error:
        return times | {"not_captured": str(error).partition("\n")[0]}
    return times | {"graph_us": median_us(graph.replay)}


def set_the_judges_conditions(model: Any, inputs: list[Any]) -> None:
    """The judge's inputs have both signs, and its norms keep no statistics. Both change a time."""
    for tensor in inputs:
        if torch.is_tensor(tensor) and tensor.is_floating_point() and tensor.min() >= 0:
            tensor.sub_(tensor.mean())

    for module in model.modules():
        if isinstance(module, torch.nn.modules.batchnorm._BatchNorm):
            module.track_running_stats = False


def agree(expected: Any, got: Any) -> bool:
    pieces = zip(expected.flatten().split(PIECE), got.flatten().split(PIECE), strict=True)
    return all(torch.allclose(one, other, TOLERANCE, TOLERANCE) for one, other in pieces)


def run(answer: Path, problem: Path) -> Record:
    torch.backends.cudnn.allow_tf32 = False
    torch.set_grad_enabled(False)
    torch.cuda.set_stream(torch.cuda.ExternalStream(STREAM_PER_THREAD))

    source = load(problem)
    inputs = seeded(source.get_inputs)
    reference = seeded(source.Model, *source.get_init_inputs())
    model = seeded(load(answer).ModelNew, *source.get_init_inputs())

    expected, got = reference(*inputs), model(*inputs)
    right = expected.shape == got.shape and agree(expected, got)
    del expected, got

    set_the_judges_conditions(model, inputs)
    return {"right": right} | time_both_ways(lambda: model(*inputs))


def attempt(work: Callable[..., Record], answer: Path, problem: Path, seconds: int) -> Record:
    signal.alarm(seconds)
    try:
        return work(answer, problem)
    except Exception as error:
        return {"error": f"{type(error).__name__}: {error}"[:300]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="a file of JSON lines")
    parser.add_argument("problems", type=Path, help="their folder")
    parser.add_argument("answers", type=Path, nargs="+")
    parser.add_argument("--build", action="store_true", help="only compile, side by side")
    parser.add_argument("--seconds", type=int, default=400, help="for each answer")
    options = parser.parse_args()
    work = build if options.build else run

    results = Results(options.results)
    due = [answer for answer in options.answers if not results.of(answer.name)]

    def measure(answer: Path) -> None:
        problem = options.problems / f"{answer.name.partition('.')[0]}.py"

        # A fault spoils a CUDA context, so each answer has a process of its own.
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as child:
            outcome = child.submit(attempt, work, answer, problem, options.seconds)
            failure = outcome.exception()

        # A build that failed is the answer's result, so that a later run does not repeat it.
        record = {"error": repr(failure)} if failure else outcome.result()
        if record:
            results.add(answer.name, record)

    with ThreadPoolExecutor(os.cpu_count() if options.build else 1) as pool:
        list(pool.map(measure, due))


if __name__ == "__main__":
    main()
