"""A server of the benchmark's own, driven through the command line."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from results import Record


def summarise(case: Record) -> Record:
    timing = case["timing"]
    return {
        "name": case["name"],
        "dimensions": case["dimensions"],
        "baseline_us": timing["baseline"]["mean_us"],
        "submission_us": timing["submission"]["mean_us"],
        "pairs": len(timing["baseline"]["samples_us"]),
        "comparison": timing["comparison"],
        "forgery_bound_us": timing["forgery_bound_us"],
    }


def family(pid: int) -> list[int]:
    """The process and all its descendants."""
    children = [int(word) for path in Path(f"/proc/{pid}/task").glob("*/children") for word in path.read_text().split()]
    return [pid] + [descendant for child in children for descendant in family(child)]


class Service:
    def __init__(self, command: Path) -> None:
        self.command = command
        self.share = command.parent.parent / "share"
        self.count = 0

    def __enter__(self) -> "Service":
        self._state = tempfile.TemporaryDirectory()
        options = ["--device", "gpu", "--state", self._state.name]
        doctor = subprocess.run([self.command, "doctor", "--json", *options], capture_output=True, text=True)
        if doctor.returncode != 0:
            sys.exit(f"kernseal doctor is not content: {doctor.stdout}{doctor.stderr}")
        self.machine: Record = json.loads(doctor.stdout)
        self._server = subprocess.Popen(
            [self.command, "serve", "--listen", "127.0.0.1:0", *options], stdout=subprocess.PIPE, text=True
        )
        assert self._server.stdout is not None
        self._address = self._server.stdout.readline().split()[-1]
        return self

    def __exit__(self, *_: object) -> None:
        self._server.terminate()
        self._server.wait()
        self._state.cleanup()

    def evaluate(self, problem: str, source: str, old: str = "") -> Record:
        with tempfile.TemporaryDirectory() as folder:
            files = {Path(folder, name): text for name, text in (("old.cu", old), ("new.cu", source)) if text}
            for path, text in files.items():
                path.write_text(text)
            start = time.time()
            arguments = ["compare" if old else "eval", problem, *map(str, files), "--json", "--server", self._address]
            done = subprocess.run([self.command, *arguments], stdout=subprocess.PIPE, timeout=300)
            seconds = time.time() - start
        self.count += 1
        verdict = json.loads(done.stdout)
        return {
            "start": start,
            "seconds": seconds,
            "problem": problem,
            "outcome": verdict["outcome"],
            "message": verdict.get("feedback", {}).get("message", ""),
            "comparison": verdict.get("comparison"),
            "error_share": max((float(case["error_share"]) for case in verdict["cases"]), default=0),
            "phases": {phase["name"]: phase["milliseconds"] for phase in verdict.get("phases", [])},
            "cases": [summarise(case) for case in verdict["cases"] if "timing" in case],
        }

    def resources(self) -> Record:
        """What the server and its worker hold, and how many runners there are, once they are idle."""
        time.sleep(2)
        pids = family(self._server.pid)
        own = [pid for pid in pids if Path(f"/proc/{pid}/exe").resolve() == self.command]
        query = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
        return {
            "evaluations": self.count,
            "host_mib": sum(int(Path(f"/proc/{pid}/statm").read_text().split()[1]) for pid in own) // 256,
            "gpu_mib": sum(map(int, subprocess.run(query, capture_output=True, check=True).stdout.split())),
            "descriptors": sum(len(list(Path(f"/proc/{pid}/fd").iterdir())) for pid in own),
            "processes": len(pids),
        }
