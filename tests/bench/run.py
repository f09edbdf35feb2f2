"""Measures kernseal beside its peers, and prints the table of docs/benchmarks.md.

Results are appended to a file as they come, and a later run with the same file does only what is missing.
"""

import argparse
import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import report
from results import Record, Results
from service import Service

HERE = Path(__file__).resolve().parent
CLIENTS = 4


class Benchmark:
    def __init__(self, service: Service, results: Results, scale: float, deadline: float) -> None:
        self.service = service
        self.results = results
        self.scale = scale
        self.deadline = deadline

    def repeat(self, series: str, count: int, measure: Callable[[int], Record], clients: int = 1) -> None:
        def one(index: int) -> None:
            if time.monotonic() < self.deadline:
                self.results.add(series, measure(index))

        missing = range(len(self.results.of(series)), max(1, round(count * self.scale)))
        if missing:
            print(f"{series}: {len(missing)} to go", file=sys.stderr)
        with ThreadPoolExecutor(clients) as pool:
            list(pool.map(one, missing))

    def evaluations(self, series: str, count: int, problem: str, source: str, old: str = "", clients: int = 1) -> None:
        """Each has a source that the server has not seen, so each is compiled."""
        self.repeat(
            series,
            count,
            lambda _: self.service.evaluate(problem, f"{source}// {secrets.token_hex(8)}\n", old),
            clients,
        )

    def solutions(self, count: int) -> None:
        files = sorted(self.service.share.glob("kernels/*/solutions/*.cu"))

        def measure(index: int) -> Record:
            file = files[index % len(files)]
            problem = file.parent.parent.name
            return self.service.evaluate(problem, file.read_text()) | {"file": f"{problem}/{file.name}"}

        self.repeat("solutions", count, measure, CLIENTS)

    def planted(self) -> None:
        """Both sides add and then wait; the new one waits longer by 1% of the old one's time on the large case."""
        template = (self.service.share / "test_kernels/delayed.cu").read_text()
        old = template.replace("DELAY", "2048")
        self.evaluations("unplanted", 3, "vector_add", old)
        if times := [record["cases"][-1]["submission_us"] for record in self.results.of("unplanted")]:
            new = template.replace("DELAY", str(2048 + round(10 * sum(times) / len(times))))
            self.evaluations("planted", 100, "vector_add", new, old, CLIENTS)

    def heavy_headers(self) -> None:
        source = (self.service.share / "test_kernels/heavy_headers.cu").read_text()
        if not self.results.of("heavy headers"):
            self.evaluations("heavy headers, cold", 1, "reduce_sum", source)
            time.sleep(5)  # They are precompiled in the background.
        self.evaluations("heavy headers", 3, "reduce_sum", source)

    def peer(self, series: str, *arguments: str) -> None:
        """A peer that fails leaves no result, so the next run tries it again."""

        def measure(_: int) -> Record:
            output = subprocess.check_output([sys.executable, HERE / "peers.py", *arguments], text=True, timeout=300)
            return dict(json.loads(output.splitlines()[-1]))

        try:
            self.repeat(series, 1, measure)
        except subprocess.SubprocessError as error:
            print(f"{series} was not measured: {error}", file=sys.stderr)

    def run(self) -> None:
        kernels = {path.stem: path.read_text() for path in sorted((HERE / "kernels").glob("*.cu"))}
        self.heavy_headers()
        for problem, source in kernels.items():
            self.service.evaluate(problem, source)  # Warms the server.
            self.evaluations(f"latency {problem}", 15, problem, source)
        self.evaluations("throughput", 60, "vector_add", kernels["vector_add"], clients=CLIENTS)
        self.results.add("resources", self.service.resources())
        for problem, count in (("vector_add", 120), ("softmax", 50), ("matmul_bf16", 30)):
            self.evaluations(f"self {problem}", count, problem, kernels[problem], kernels[problem], CLIENTS)
        scratch = (HERE / "kernels/variants/softmax_scratch.cu").read_text()
        self.evaluations("scratch", 30, "softmax", scratch, scratch, CLIENTS)
        self.results.add("resources", self.service.resources())
        self.planted()
        self.results.add("resources", self.service.resources())
        for count in (100, 200):
            self.solutions(count)
            self.results.add("resources", self.service.resources())
        self.peer("do_bench", "do_bench")
        for problem in ("vector_add", "softmax"):
            self.peer(f"pygpubench {problem}", "pygpubench", problem)


def emulated_verdicts(command: Path, results: Results) -> None:
    """Through an embedded server, first with an empty state folder and then with that one."""
    for _ in range(len(results.of("emulated, warm")), 5):
        with tempfile.TemporaryDirectory() as state:
            for series in ("emulated, cold", "emulated, warm"):
                start = time.monotonic()
                arguments = [
                    "eval",
                    "vector_add",
                    str(HERE / "kernels/vector_add.cu"),
                    "--device",
                    "cpu",
                    "--state",
                    state,
                ]
                subprocess.run([command, *arguments], check=True, stdout=subprocess.DEVNULL)
                results.add(series, {"seconds": time.monotonic() - start})


def find_command() -> Path:
    for candidate in (HERE.parent / "bin/kernseal", HERE.parent / "build/bin/kernseal", shutil.which("kernseal")):
        if candidate and os.access(candidate, os.X_OK):
            return Path(candidate).resolve()
    sys.exit("there is no kernseal command; run make")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the file of results, one JSON object on each line")
    parser.add_argument("--emulated", action="store_true", help="measure emulation, and need no GPU")
    parser.add_argument("--report", action="store_true", help="measure nothing, only print the table")
    parser.add_argument("--plot", type=Path, help="also draw the distributions into this file")
    parser.add_argument("--seconds", type=float, default=float("inf"), help="start nothing new after this long")
    parser.add_argument("--scale", type=float, default=1, help="multiply the number of evaluations by this")
    options = parser.parse_args()
    deadline = time.monotonic() + options.seconds
    results = Results(options.results)
    if options.emulated:
        emulated_verdicts(find_command(), results)
    elif not options.report:
        with Service(find_command()) as service:
            results.add("machine", service.machine)
            Benchmark(service, results, options.scale, deadline).run()
    print(report.table(results))
    if options.plot:
        report.plot(results, options.plot)


if __name__ == "__main__":
    main()
