"""The file of results."""

import json
import threading
from pathlib import Path
from typing import Any

Record = dict[str, Any]


class Results:
    """Records by series, each written through at once. Thread-safe."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        text = path.read_text() if path.exists() else ""
        whole = text[: text.rfind("\n") + 1]  # A run that was killed may have left half a line.
        if whole != text:
            path.write_text(whole)
        self._records: list[Record] = [json.loads(line) for line in whole.splitlines()]

    def add(self, series: str, record: Record) -> None:
        record = {"series": series} | record
        with self._lock, self._path.open("a") as file:
            file.write(json.dumps(record) + "\n")
            self._records.append(record)

    def of(self, series: str) -> list[Record]:
        return [record for record in self._records if record["series"] == series]

    def verdicts(self, prefix: str = "") -> list[Record]:
        return [record for record in self._records if record["series"].startswith(prefix) and "outcome" in record]
