"""A server of the benchmark's own, driven through the command line."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from results import Record

# For pages of 4 KiB.
PAGES_IN_A_MIB = 256


class Service:
    """A context manager that runs a server with a worker, on a temporary state folder.

    Entering it exits the program if `kernseal doctor` finds a fault.

    Attributes:
        share: The folder of the installed packs and test kernels.
        machine: The doctor's report, once the server is started.
        count: The number of evaluations so far.
    """

    def __init__(self, command: Path, options: Sequence[str] = ("--device", "gpu")) -> None:
        """`options` are the worker's."""
        self.command = command
        self._options = options
        self.share = command.parent.parent / "share"
        self.count = 0

    def __enter__(self) -> "Service":
        self._state = tempfile.TemporaryDirectory()
        options = [*self._options, "--state", self._state.name]

        doctor = subprocess.run(
            [self.command, "doctor", "--json", *options], capture_output=True, text=True
        )
        if doctor.returncode != 0:
            sys.exit(f"kernseal doctor is not content: {doctor.stdout}{doctor.stderr}")
        self.machine: Record = json.loads(doctor.stdout)

        self._server = subprocess.Popen(
            [self.command, "serve", "--listen", "127.0.0.1:0", *options],
            stdout=subprocess.PIPE,
            text=True,
        )
        assert self._server.stdout is not None
        self._address = self._server.stdout.readline().split()[-1]
        return self

    def __exit__(self, *_: object) -> None:
        self._server.terminate()
        self._server.wait()
        self._state.cleanup()

    def evaluate(
        self, problem: str, source: str, old: str = "", suffix: str = ".cu", effort: str = ""
    ) -> Record:
        """The record of one evaluation, or of a comparison if there is an `old`, passed or not."""
        with tempfile.TemporaryDirectory() as folder:
            files = []
            for name, text in (("old", old), ("new", source)):
                if text:
                    path = Path(folder, name + suffix)
                    path.write_text(text)
                    files.append(str(path))

            subcommand = "compare" if old else "eval"
            arguments = [subcommand, problem, *files, "--json", "--server", self._address]
            if effort:
                arguments += ["--effort", effort]

            start = time.time()
            done = subprocess.run([self.command, *arguments], stdout=subprocess.PIPE, timeout=300)
            seconds = time.time() - start

        self.count += 1
        summary = summarise_verdict(json.loads(done.stdout))
        return {"start": start, "seconds": seconds, "problem": problem} | summary

    def resources(self) -> Record:
        """What the server and its worker hold once idle, and how many processes there are."""
        time.sleep(2)

        all_pids = process_tree(self._server.pid)
        own_pids = [pid for pid in all_pids if _program_of(pid) == self.command]

        return {
            "evaluations": self.count,
            "host_mib": sum(_resident_pages(pid) for pid in own_pids) // PAGES_IN_A_MIB,
            "gpu_mib": _used_gpu_mib(),
            "descriptors": sum(_descriptor_count(pid) for pid in own_pids),
            "processes": len(all_pids),
        }


def summarise_verdict(verdict: Record) -> Record:
    """What the report needs of a verdict's JSON. Of the cases, only the timed ones are kept."""
    error_shares = [float(case["error_share"]) for case in verdict["cases"]]
    phases = {phase["name"]: phase["milliseconds"] for phase in verdict.get("phases", [])}
    timed_cases = [case for case in verdict["cases"] if "timing" in case]

    return {
        "outcome": verdict["outcome"],
        "message": verdict.get("feedback", {}).get("message", ""),
        "comparison": verdict.get("comparison"),
        "error_share": max(error_shares, default=0),
        "phases": phases,
        "speedup": verdict.get("speedup", {}).get("value"),
        "cases": [summarise_case(case) for case in timed_cases],
    }


def summarise_case(case: Record) -> Record:
    """What the report needs of a timed case's JSON."""
    timing = case["timing"]
    return {
        "name": case["name"],
        "dimensions": case["dimensions"],
        "baseline_us": timing["baseline"]["mean_us"],
        "submission_us": timing["submission"]["mean_us"],
        "pairs": len(timing["baseline"]["samples_us"]),
        "comparison": timing["comparison"],
        "forgery_bound_us": timing["forgery_bound_us"],
        "telemetry": timing["telemetry"],
    }


def median_phases(records: list[Record]) -> dict[str, int]:
    """The milliseconds of each phase of these evaluations, at the median."""
    return {
        name: round(statistics.median(record["phases"].get(name, 0) for record in records))
        for name in records[-1]["phases"]
    }


def process_tree(pid: int) -> list[int]:
    """The process and all its descendants."""
    pids = [pid]
    for children_of_thread in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in children_of_thread.read_text().split():
            pids += process_tree(int(child))
    return pids


def _program_of(pid: int) -> Path:
    return Path(f"/proc/{pid}/exe").resolve()


def _resident_pages(pid: int) -> int:
    _total, resident, *_ = Path(f"/proc/{pid}/statm").read_text().split()
    return int(resident)


def _descriptor_count(pid: int) -> int:
    descriptors = list(Path(f"/proc/{pid}/fd").iterdir())
    return len(descriptors)


def _used_gpu_mib() -> int:
    """Over all of the machine's GPUs, by any process."""
    query = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    done = subprocess.run(query, capture_output=True, check=True)
    return sum(int(mib) for mib in done.stdout.split())
