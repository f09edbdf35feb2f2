"""Measures one server on PostgreSQL with workers that answer at once, at several sizes of the store. It needs no GPU.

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
from pathlib import Path

import grpc

REPOSITORY = Path(__file__).resolve().parents[1]
sys.path += [str(REPOSITORY), str(REPOSITORY / "python/src")]
os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"

from fleet_load import SUBMITTERS, WORKERS, Caller, InstantWorker, evaluate_all, lease_ms, median_ms  # noqa: E402

from kernseal.v1 import service_pb2  # noqa: E402
from tests.e2e.postgres import Postgres  # noqa: E402

# Finished evaluations of 100 submitters and 7 problems. Listing and leasing read no verdict, receipt or old source,
# which PostgreSQL keeps apart from the row when they have their real size, so these are short.
FILL = """
WITH filled AS (
  INSERT INTO evaluations (id, problem, submitter, request_id, created_us, state, outcome, verdict, receipt)
  SELECT md5(i::text), 'problem' || i % 7, 'team' || i % 100, md5(i::text), i, 3, 1, '', repeat('r', 200)
  FROM generate_series((SELECT count(*) + 1 FROM evaluations), {size}) AS i RETURNING id)
INSERT INTO submissions SELECT id, '' FROM filled
"""


def cpu_seconds(pids: list[int]) -> float:
    """Theirs, and that of their children that have ended."""
    ticks = 0
    for pid in pids:
        with suppress(OSError):
            ticks += sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


class Fleet:
    def __init__(self, postgres: Postgres, url: str, server: int, channel: grpc.Channel, tokens: list[str]) -> None:
        self._postgres, self._url, self._server = postgres, url, server
        worker = Caller(channel, "WorkerService", tokens[0])
        self._workers = [InstantWorker(worker, f"instant{i}") for i in range(WORKERS)]
        self._admin, *self._submitters = (Caller(channel, "EvaluationService", token) for token in tokens[1:])

    def fill(self, size: int) -> None:
        for statement in (FILL.format(size=size), "VACUUM ANALYZE", "CHECKPOINT"):
            self._postgres.sql(self._url, statement)

    def latencies(self, count: int) -> dict[str, float]:
        def listing(call: Caller, problem: str = "") -> float:
            return median_ms(functools.partial(call, service_pb2.ListEvaluationsRequest(problem=problem)), count)

        return {
            "List everyone's, ms": listing(self._admin),
            "List one's own, ms": listing(self._submitters[0]),
            "List one's own of a problem, ms": listing(self._submitters[0], "problem3"),
            "List a problem that has none, ms": listing(self._admin, "softmax"),
            "Lease, ms": lease_ms(self._submitters, self._workers[0], count),
        }

    def _spent(self) -> dict[str, float]:
        parts = {"database": self._postgres.pids(), "server": [self._server]}
        return {part: cpu_seconds(pids) for part, pids in parts.items()} | {"load generator": time.process_time()}

    def throughput(self, count: int, renewals: int) -> dict[str, float]:
        evaluate_all(self._submitters, self._workers, count // 10, renewals)
        before, start = self._spent(), time.perf_counter()
        evaluate_all(self._submitters, self._workers, count, renewals)
        seconds, after = time.perf_counter() - start, self._spent()
        costs = {f"CPU ms a verdict, {part}": 1000 * (after[part] - before[part]) / count for part in after}
        return {
            f"{name} ({renewals} renewals)": value
            for name, value in ({"Verdicts a second": count / seconds} | costs).items()
        }


@contextmanager
def start_fleet(command: Path) -> Iterator[Fleet]:
    with closing(Postgres()) as postgres, tempfile.TemporaryDirectory() as state:
        url = postgres.new_database()
        store = ["--state", state, "--database", url]
        subprocess.run([command, "key", "--state", state], stdout=subprocess.DEVNULL, check=True)
        users = [("rack", "worker"), ("root", "admin"), *((f"team{i}", "submitter") for i in range(SUBMITTERS))]
        tokens = [
            subprocess.check_output([command, "token", "create", name, "--role", role, *store], text=True).strip()
            for name, role in users
        ]
        options = ["--no-workers", "--device", "gpu", "--listen", "127.0.0.1:0", "--require-tokens", "--rate", "0"]
        log = Path(state, "log")
        with (
            log.open("w") as errors,
            subprocess.Popen([command, "serve", *options, *store], stdout=subprocess.PIPE, stderr=errors) as server,
        ):
            try:
                assert server.stdout is not None
                if not (words := server.stdout.readline().decode().split()):
                    sys.exit(f"the server did not start: {log.read_text()}")
                with grpc.insecure_channel(words[-1], [("grpc.enable_http_proxy", 0)]) as channel:
                    yield Fleet(postgres, url, server.pid, channel, tokens)
            finally:
                server.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernseal", type=Path, default=REPOSITORY / "build/bin/kernseal")
    parser.add_argument("--sizes", type=int, nargs="+", default=[100_000, 1_000_000], help="stored verdicts")
    parser.add_argument("--verdicts", type=int, default=4000, help="for each rate")
    parser.add_argument("--calls", type=int, default=500, help="for each median")
    parser.add_argument("--renewals", type=int, nargs="+", default=[0, 8], help="reports of progress for each job")
    arguments = parser.parse_args()
    columns = {}
    with start_fleet(arguments.kernseal) as fleet:
        for size in sorted(arguments.sizes):
            print(f"filling the store to {size:,} verdicts", file=sys.stderr)
            fleet.fill(size)
            columns[size] = figures = fleet.latencies(arguments.calls)
            for renewals in arguments.renewals:
                figures |= fleet.throughput(arguments.verdicts, renewals)
    print("| Stored verdicts |", " | ".join(f"{size:,}" for size in columns), "|")
    print("|---|" + "---:|" * len(columns))
    for name in figures:
        print(f"| {name} |", " | ".join(f"{column[name]:.2f}" for column in columns.values()), "|")


if __name__ == "__main__":
    main()
