"""Counts how often an interval holds the true speedup.

The kernel is the baseline's own source, so the truth is 1. Results are appended to a file as they
come, and a later run with the same file does only what is missing.
"""

import argparse
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from results import Results
from service import Service

PROBLEM = "vector_add"
CLIENTS = 4


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", type=Path, help="the program kernseal")
    parser.add_argument("results", type=Path, help="a file of JSON lines")
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--effort", choices=["quick", "standard", "thorough"], default="quick")
    options = parser.parse_args()

    results = Results(options.results)
    due = range(len(results.of(options.effort)), options.runs)

    with Service(options.command.resolve()) as service:
        baseline = (service.share / "kernels" / PROBLEM / "baseline.cu").read_text()

        def measure(index: int) -> None:
            # A new source is compiled anew.
            source = f"{baseline}// {index}\n"
            results.add(options.effort, service.evaluate(PROBLEM, source, effort=options.effort))

        start = time.monotonic()
        with ThreadPoolExecutor(CLIENTS) as pool:
            list(pool.map(measure, due))
        print(f"{3600 * len(due) / (time.monotonic() - start):.0f} verdicts an hour")

    verdicts = results.of(options.effort)
    cases = [case for verdict in verdicts for case in verdict["cases"]]
    for name, records in (("scores", verdicts), ("cases", cases)):
        holding = sum(record["comparison"] == "INDISTINGUISHABLE" for record in records)
        print(f"{holding} of {len(records)} {name} hold the truth")


if __name__ == "__main__":
    main()
