"""Measures one server on PostgreSQL with workers that answer at once, at several sizes of the
store. It needs no GPU.

It starts a PostgreSQL with the default settings.
"""

import argparse
import functools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import grpc

REPOSITORY = Path(__file__).resolve().parents[2]
sys.path += [str(REPOSITORY), str(REPOSITORY / "python/src")]
os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"

from fleet_load import (  # noqa: E402
    SUBMITTERS,
    WORKERS,
    Caller,
    InstantWorker,
    evaluate_all,
    lease_ms,
    median_ms,
)

from kernseal.v1 import service_pb2  # noqa: E402
from tests.e2e.postgres import Postgres  # noqa: E402

# Finished evaluations of 100 submitters and 7 problems. Listing and leasing read no verdict,
# receipt or old source, which PostgreSQL keeps apart from the row when they have their real size,
# so these are short.
FILL = """
WITH filled AS (
  INSERT INTO evaluations
    (id, problem, submitter, request_id, created_us, state, outcome, verdict, receipt)
  SELECT
    md5(i::text), 'problem' || i % 7, 'team' || i % 100, md5(i::text), i, 3, 1, '', repeat('r', 200)
  FROM generate_series((SELECT count(*) + 1 FROM evaluations), {size}) AS i
  RETURNING id)
INSERT INTO submissions SELECT id, '' FROM filled
"""

# Where utime, stime, cutime and cstime are, among the fields of /proc/PID/stat after the name.
CPU_TIME_FIELDS = slice(11, 15)


def cpu_seconds(pids: list[int]) -> float:
    """The CPU time of these processes and of their ended children. One that is gone counts as 0."""
    ticks = 0
    for pid in pids:
        with suppress(OSError):
            stat = Path(f"/proc/{pid}/stat").read_text()
            _, _, after_name = stat.rpartition(")")
            ticks += sum(int(field) for field in after_name.split()[CPU_TIME_FIELDS])

    return ticks / os.sysconf("SC_CLK_TCK")


@dataclass(frozen=True)
class Tokens:
    """The bearer tokens of all who call the server."""

    worker: str
    admin: str
    submitters: list[str]


class Fleet:
    """Puts load on a running server. It owns neither the server, its database nor the channel."""

    def __init__(
        self, postgres: Postgres, url: str, server_pid: int, channel: grpc.Channel, tokens: Tokens
    ) -> None:
        self._postgres = postgres
        self._url = url
        self._server_pid = server_pid

        worker_caller = Caller(channel, "WorkerService", tokens.worker)
        self._workers = [InstantWorker(worker_caller, f"instant{i}") for i in range(WORKERS)]

        self._admin = Caller(channel, "EvaluationService", tokens.admin)
        self._submitters = [
            Caller(channel, "EvaluationService", token) for token in tokens.submitters
        ]

    def fill(self, size: int) -> None:
        """Adds finished evaluations until the store holds `size`."""
        for statement in (FILL.format(size=size), "VACUUM ANALYZE", "CHECKPOINT"):
            self._postgres.sql(self._url, statement)

    def latencies(self, count: int) -> dict[str, float]:
        """The median time of `count` calls of each kind, by the label of its row."""

        def listing_ms(caller: Caller, problem: str = "") -> float:
            request = service_pb2.ListEvaluationsRequest(problem=problem)
            return median_ms(functools.partial(caller, request), count)

        submitter = self._submitters[0]
        return {
            "List everyone's, ms": listing_ms(self._admin),
            "List one's own, ms": listing_ms(submitter),
            "List one's own of a problem, ms": listing_ms(submitter, "problem3"),
            "List a problem that has none, ms": listing_ms(self._admin, "softmax"),
            "Lease, ms": lease_ms(self._submitters, self._workers[0], count),
        }

    def throughput(self, count: int, renewals: int) -> dict[str, float]:
        """The rate and the CPU costs of `count` verdicts, by the labels of their rows."""
        warm_up_count = count // 10
        evaluate_all(self._submitters, self._workers, warm_up_count, renewals)

        cpu_before = self._cpu_seconds_by_part()
        start = time.perf_counter()
        evaluate_all(self._submitters, self._workers, count, renewals)
        seconds = time.perf_counter() - start
        cpu_after = self._cpu_seconds_by_part()

        series = f"({renewals} renewals)"
        figures = {f"Verdicts a second {series}": count / seconds}
        for part in cpu_after:
            cpu_ms = 1000 * (cpu_after[part] - cpu_before[part])
            figures[f"CPU ms a verdict, {part} {series}"] = cpu_ms / count
        return figures

    def _cpu_seconds_by_part(self) -> dict[str, float]:
        return {
            "database": cpu_seconds(self._postgres.pids()),
            "server": cpu_seconds([self._server_pid]),
            "load generator": time.process_time(),
        }


def _create_tokens(command: Path, store_options: list[str]) -> Tokens:
    def create(name: str, role: str) -> str:
        arguments = ["token", "create", name, "--role", role, *store_options]
        return subprocess.check_output([command, *arguments], text=True).strip()

    return Tokens(
        worker=create("rack", "worker"),
        admin=create("root", "admin"),
        submitters=[create(f"team{i}", "submitter") for i in range(SUBMITTERS)],
    )


@contextmanager
def start_fleet(command: Path) -> Iterator[Fleet]:
    """Runs a temporary database and a server on it. Exits if the server does not start."""
    with closing(Postgres()) as postgres, tempfile.TemporaryDirectory() as state:
        url = postgres.new_database()
        store_options = ["--state", state, "--database", url]
        subprocess.run([command, "key", "--state", state], stdout=subprocess.DEVNULL, check=True)
        tokens = _create_tokens(command, store_options)

        serve = [str(command), "serve", "--no-workers", "--device", "gpu"]
        serve += ["--listen", "127.0.0.1:0", "--require-tokens", "--rate", "0", *store_options]
        log = Path(state, "log")

        with (
            log.open("w") as errors,
            subprocess.Popen(serve, stdout=subprocess.PIPE, stderr=errors) as server,
        ):
            try:
                assert server.stdout is not None
                words = server.stdout.readline().decode().split()
                if not words:
                    sys.exit(f"the server did not start: {log.read_text()}")

                address = words[-1]
                with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
                    yield Fleet(postgres, url, server.pid, channel, tokens)
            finally:
                server.terminate()


def _print_table(figures_by_size: dict[int, dict[str, float]]) -> None:
    sizes = [f"{size:,}" for size in figures_by_size]
    print("| Stored verdicts |", " | ".join(sizes), "|")
    print("|---|" + "---:|" * len(sizes))

    columns = list(figures_by_size.values())
    for label in columns[-1]:
        cells = [f"{column[label]:.2f}" for column in columns]
        print(f"| {label} |", " | ".join(cells), "|")


def main() -> None:
    """Measures at each size in turn, and prints a table in Markdown."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernseal", type=Path, default=REPOSITORY / "build/bin/kernseal")
    parser.add_argument(
        "--sizes", type=int, nargs="+", default=[100_000, 1_000_000], help="stored verdicts"
    )
    parser.add_argument("--verdicts", type=int, default=4000, help="for each rate")
    parser.add_argument("--calls", type=int, default=500, help="for each median")
    parser.add_argument(
        "--renewals", type=int, nargs="+", default=[0, 8], help="reports of progress for each job"
    )
    options = parser.parse_args()

    figures_by_size = {}
    with start_fleet(options.kernseal) as fleet:
        for size in sorted(options.sizes):
            print(f"filling the store to {size:,} verdicts", file=sys.stderr)
            fleet.fill(size)

            figures = fleet.latencies(options.calls)
            for renewals in options.renewals:
                figures |= fleet.throughput(options.verdicts, renewals)
            figures_by_size[size] = figures

    _print_table(figures_by_size)


if __name__ == "__main__":
    main()
