"""Counts how often each of some kernels gets the outcome that its first line expects.

A kernel's file is named PROBLEM.ANYTHING.cu, or .py. Results are appended to a file as they come,
and a later run with the same file does only what is missing.
"""

import argparse
import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from results import Record, Results
from service import Service


def expected_of(file: Path, emulated: bool) -> str:
    found = re.search(r"expect: (\w+)", file.read_text())
    outcome = found[1] if found else "SCORED"
    return "CHECKED" if emulated and outcome == "SCORED" else outcome


def evaluate(service: Service, file: Path, effort: str) -> Record:
    """A file may name the effort that it takes to refuse it."""
    problem = file.name.partition(".")[0]
    source = file.read_text()

    needed = re.search(r"effort: (\w+)", source)
    return service.evaluate(
        problem, source, suffix=file.suffix, effort=needed[1] if needed else effort
    )


def report(files: list[Path], results: Results, emulated: bool) -> None:
    for file in files:
        records = results.of(file.name)
        others = [each for each in records if each["outcome"] != expected_of(file, emulated)]
        print(f"{len(records) - len(others)} of {len(records)}  {file.name}")

        for record in others[:1]:
            print(f"        {record['outcome']} {record['message']}")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", type=Path, help="the program kernseal")
    parser.add_argument("results", type=Path, help="a file of JSON lines")
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--runs", type=int, default=20, help="of each kernel")
    parser.add_argument("--seconds", type=float, default=540, help="after which none is begun")
    parser.add_argument("--clients", type=int, default=4)
    parser.add_argument("--effort", choices=["quick", "standard", "thorough"], default="standard")
    parser.add_argument("--device", choices=["gpu", "cpu"], default="gpu")
    parser.add_argument("--python", help="an interpreter that has PyTorch")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    deadline = time.monotonic() + options.seconds
    results = Results(options.results)

    emulated = options.device == "cpu"
    files = [file for file in options.files if not (emulated and "needs: gpu" in file.read_text())]
    due = [f for run in range(options.runs) for f in files if len(results.of(f.name)) <= run]

    worker = ["--device", options.device] + (["--python", options.python] if options.python else [])
    with Service(options.command.resolve(), worker) as service:

        def measure(file: Path) -> None:
            if time.monotonic() < deadline:
                results.add(file.name, evaluate(service, file, options.effort))

        with ThreadPoolExecutor(options.clients) as pool:
            list(pool.map(measure, due))

    report(files, results, emulated)


if __name__ == "__main__":
    main()
