"""The file of results, which has one JSON object on each line."""

import json
import threading
from pathlib import Path
from typing import Any

Record = dict[str, Any]


class Results:
    """Records by series: those already in the file, and those added since. Thread-safe."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()

        # A run that was killed may have left half a line.
        text = path.read_text() if path.exists() else ""
        whole_lines = text[: text.rfind("\n") + 1]
        if whole_lines != text:
            path.write_text(whole_lines)

        self._records: list[Record] = [json.loads(line) for line in whole_lines.splitlines()]

    def add(self, series: str, record: Record) -> None:
        """Appends the record to the file at once."""
        record = {"series": series} | record

        with self._lock, self._path.open("a") as file:
            file.write(json.dumps(record) + "\n")
            self._records.append(record)

    def of(self, series: str) -> list[Record]:
        """The records of one series, oldest first."""
        return [record for record in self._records if record["series"] == series]

    def verdicts(self, prefix: str = "") -> list[Record]:
        """The records of evaluations, from every series whose name starts with `prefix`."""
        evaluations = [record for record in self._records if "outcome" in record]
        return [record for record in evaluations if record["series"].startswith(prefix)]
