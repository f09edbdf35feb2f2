"""Measures how fast one GPU judges answers that use load_inline beside a library step."""

import argparse
import secrets
import statistics
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from results import Record
from service import Service, median_phases

HERE = Path(__file__).resolve().parent
CLIENTS = 8


def evaluate_new_answer(service: Service) -> Record:
    """The server has seen neither of its sources, so it compiles both."""
    template = (HERE / "answers/answer.py").read_text()
    source = template.replace("UNIQUE", secrets.token_hex(8))
    return service.evaluate(str(HERE / "answers/problem.py"), source, suffix=".py")


def describe(records: list[Record]) -> str:
    outcomes = Counter(record["outcome"] + record["message"] for record in records)
    return f"{dict(outcomes)}, with phases in ms of {median_phases(records)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", type=Path, help="the program kernseal")
    parser.add_argument("--alone", type=int, default=9, help="verdicts, one at a time")
    parser.add_argument("--together", type=int, default=32, help=f"from {CLIENTS} clients")
    options = parser.parse_args()

    with Service(options.command.resolve()) as service:
        first = evaluate_new_answer(service)
        print(f"With the import: {first['seconds']:.1f} s. {describe([first])}", flush=True)

        alone = [evaluate_new_answer(service) for _ in range(options.alone)]
        median = statistics.median(record["seconds"] for record in alone)
        print(f"Warm: {median:.2f} s at the median. {describe(alone)}", flush=True)

        start = time.monotonic()
        with ThreadPoolExecutor(CLIENTS) as pool:
            together = list(pool.map(evaluate_new_answer, [service] * options.together))
        rate = len(together) * 3600 / (time.monotonic() - start)
        print(f"Together: {rate:.0f} an hour. {describe(together)}")


if __name__ == "__main__":
    main()
