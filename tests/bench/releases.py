"""Measures how fast this release judges vector_add, beside an earlier release in the same run.

The releases take turns, so that a change in the host's speed touches both alike.
"""

import argparse
import secrets
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from results import Record
from service import Service, median_phases

SOURCE = Path(__file__).resolve().parent / "kernels/vector_add.cu"
CLIENTS = 4


@dataclass
class Contestant:
    """A server and an effort, with the verdicts that were asked for one at a time."""

    name: str
    service: Service
    effort: str = ""
    verdicts: list[Record] = field(default_factory=list)

    def evaluate_new_source(self) -> Record:
        source = f"{SOURCE.read_text()}// {secrets.token_hex(8)}\n"
        verdict = self.service.evaluate("vector_add", source, effort=self.effort)

        if verdict["outcome"] != "SCORED":
            raise RuntimeError(f"{self.name}: {verdict['outcome']} {verdict['message']}")
        return verdict

    def median_seconds(self) -> float:
        return float(statistics.median(verdict["seconds"] for verdict in self.verdicts))

    def verdicts_an_hour(self, count: int) -> float:
        start = time.monotonic()
        with ThreadPoolExecutor(CLIENTS) as pool:
            list(pool.map(lambda _: self.evaluate_new_source(), range(count)))
        return 3600 * count / (time.monotonic() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", type=Path, help="the program kernseal")
    parser.add_argument("earlier", type=Path, help="that of the earlier release")
    parser.add_argument("--alone", type=int, default=24, help="verdicts, one at a time")
    parser.add_argument("--together", type=int, default=40, help=f"from {CLIENTS} clients")
    options = parser.parse_args()

    with Service(options.command.resolve()) as new, Service(options.earlier.resolve()) as old:
        earlier = Contestant("earlier", old)
        contestants = [earlier, Contestant("standard", new), Contestant("quick", new, "quick")]

        for contestant in contestants:
            contestant.evaluate_new_source()  # Warms the server.

        for _ in range(options.alone):
            for contestant in contestants:
                contestant.verdicts.append(contestant.evaluate_new_source())

        for contestant in contestants:
            seconds = contestant.median_seconds()
            ratio = seconds / earlier.median_seconds()
            hourly = contestant.verdicts_an_hour(options.together)
            phases = median_phases(contestant.verdicts)

            print(f"{contestant.name}: {seconds:.3f} s, or {ratio:.2f} of the earlier release's")
            print(f"  {hourly:.0f} an hour, with phases in ms of {phases}")


if __name__ == "__main__":
    main()
