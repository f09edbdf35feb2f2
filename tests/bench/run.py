"""Measures kernseal beside its peers, and prints the table of docs/benchmarks.md.

Results are appended to a file as they come, and a later run with the same file does only what is
missing.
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
EMULATED_RUNS = 5
BASE_DELAY_NS = 2048


class Benchmark:
    """Adds to `results` the measurements that it lacks. It does not own the service.

    `scale` multiplies the size of each series. After `deadline`, on the monotonic clock, no series
    gets another record.
    """

    def __init__(self, service: Service, results: Results, scale: float, deadline: float) -> None:
        self.service = service
        self.results = results
        self.scale = scale
        self.deadline = deadline

    def run(self) -> None:
        """Measures every series."""
        paths = sorted((HERE / "kernels").glob("*.cu"))
        kernels = {path.stem: path.read_text() for path in paths}

        self.heavy_headers()
        for problem, source in kernels.items():
            self.service.evaluate(problem, source)  # Warms the server.
            self.evaluations(f"latency {problem}", 15, problem, source)
        self.evaluations("throughput", 60, "vector_add", kernels["vector_add"], clients=CLIENTS)
        self.record_resources()

        for problem, count in (("vector_add", 120), ("softmax", 50), ("matmul_bf16", 30)):
            source = kernels[problem]
            self.evaluations(f"self {problem}", count, problem, source, old=source, clients=CLIENTS)
        scratch = (HERE / "kernels/variants/softmax_scratch.cu").read_text()
        self.evaluations("scratch", 30, "softmax", scratch, old=scratch, clients=CLIENTS)
        self.record_resources()

        self.planted()
        self.record_resources()

        for count in (100, 200):
            self.solutions(count)
            self.record_resources()

        self.peer("do_bench", "do_bench")
        for problem in ("vector_add", "softmax"):
            self.peer(f"pygpubench {problem}", "pygpubench", problem)

    def repeat(
        self, series: str, count: int, measure: Callable[[int], Record], clients: int = 1
    ) -> None:
        """Fills the series up to `count`, scaled, with `measure(index)` on `clients` threads."""

        def measure_if_in_time(index: int) -> None:
            if time.monotonic() < self.deadline:
                self.results.add(series, measure(index))

        done = len(self.results.of(series))
        wanted = max(1, round(count * self.scale))
        missing = range(done, wanted)
        if missing:
            print(f"{series}: {len(missing)} to go", file=sys.stderr)

        with ThreadPoolExecutor(clients) as pool:
            list(pool.map(measure_if_in_time, missing))  # Reading the results raises any failure.

    def evaluations(
        self, series: str, count: int, problem: str, source: str, old: str = "", clients: int = 1
    ) -> None:
        """Fills a series with evaluations of `source`, or with comparisons if there is an `old`."""

        def measure(_: int) -> Record:
            # The server must not have seen the source, so that it compiles each time.
            unique_source = f"{source}// {secrets.token_hex(8)}\n"
            return self.service.evaluate(problem, unique_source, old)

        self.repeat(series, count, measure, clients)

    def solutions(self, count: int) -> None:
        """Evaluates the shipped solutions in turn."""
        files = sorted(self.service.share.glob("kernels/*/solutions/*.cu"))

        def measure(index: int) -> Record:
            file = files[index % len(files)]
            problem = file.parent.parent.name

            record = self.service.evaluate(problem, file.read_text())
            return record | {"file": f"{problem}/{file.name}"}

        self.repeat("solutions", count, measure, CLIENTS)

    def planted(self) -> None:
        """Compares two kernels that add and then wait.

        The new one waits longer, by 1% of the old one's time on the large case.
        """
        template = (self.service.share / "test_kernels/delayed.cu").read_text()
        old = template.replace("DELAY", str(BASE_DELAY_NS))
        self.evaluations("unplanted", 3, "vector_add", old)

        times_us = [record["cases"][-1]["submission_us"] for record in self.results.of("unplanted")]
        if not times_us:
            return

        one_percent_ns = round(10 * sum(times_us) / len(times_us))
        new = template.replace("DELAY", str(BASE_DELAY_NS + one_percent_ns))
        self.evaluations("planted", 100, "vector_add", new, old=old, clients=CLIENTS)

    def heavy_headers(self) -> None:
        """Evaluates a kernel with large headers, before and after the server precompiles them."""
        source = (self.service.share / "test_kernels/heavy_headers.cu").read_text()

        if not self.results.of("heavy headers"):
            self.evaluations("heavy headers, cold", 1, "reduce_sum", source)
            time.sleep(5)  # They are precompiled in the background.

        self.evaluations("heavy headers", 3, "reduce_sum", source)

    def peer(self, series: str, *arguments: str) -> None:
        """Runs peers.py. A peer that fails leaves no result, so the next run tries it again."""

        def measure(_: int) -> Record:
            script = str(HERE / "peers.py")
            command = [sys.executable, script, *arguments]
            output = subprocess.check_output(command, text=True, timeout=300)

            last_line = output.splitlines()[-1]
            return dict(json.loads(last_line))

        try:
            self.repeat(series, 1, measure)
        except subprocess.SubprocessError as error:
            print(f"{series} was not measured: {error}", file=sys.stderr)

    def record_resources(self) -> None:
        """Adds what the server holds now."""
        self.results.add("resources", self.service.resources())


def emulated_verdicts(command: Path, results: Results) -> None:
    """Times an embedded server, first with an empty state folder and then with that one."""
    kernel = str(HERE / "kernels/vector_add.cu")
    done = len(results.of("emulated, warm"))

    for _ in range(done, EMULATED_RUNS):
        with tempfile.TemporaryDirectory() as state:
            arguments = ["eval", "vector_add", kernel, "--device", "cpu", "--state", state]

            for series in ("emulated, cold", "emulated, warm"):
                start = time.monotonic()
                subprocess.run([command, *arguments], check=True, stdout=subprocess.DEVNULL)
                results.add(series, {"seconds": time.monotonic() - start})


def find_command() -> Path:
    """The kernseal of this bundle, of this checkout, or on PATH. Exits if there is none."""
    candidates = (
        HERE.parents[1] / "bin/kernseal",
        HERE.parents[1] / "build/bin/kernseal",
        shutil.which("kernseal"),
    )
    for candidate in candidates:
        if candidate and os.access(candidate, os.X_OK):
            return Path(candidate).resolve()

    sys.exit("there is no kernseal command; run make")


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "results", type=Path, help="the file of results, one JSON object on each line"
    )

    parser.add_argument(
        "--emulated", action="store_true", help="measure emulation, and need no GPU"
    )
    parser.add_argument(
        "--report", action="store_true", help="measure nothing, only print the table"
    )
    parser.add_argument("--plot", type=Path, help="also draw the distributions into this file")

    parser.add_argument(
        "--seconds", type=float, default=float("inf"), help="start nothing new after this long"
    )
    parser.add_argument(
        "--scale", type=float, default=1, help="multiply the number of evaluations by this"
    )
    return parser.parse_args()


def main() -> None:
    """Measures what the command line asks for, and reports all that the file then holds."""
    options = _parse_options()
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
