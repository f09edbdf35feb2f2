"""Finds the processes that a server has started, and watches them, through /proc."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

# Places in the list that Process.status gives. See proc(5).
_STATE = 0
_PARENT = 1
_USER_TICKS = 11
_START_TIME = 19


@dataclass(frozen=True)
class Process:
    """A process that was once seen. It may have ended since, and no method fails if it has."""

    pid: int
    # With the pid, this tells a process from a later one that has its number.
    start_time: str

    @staticmethod
    def status(pid):
        """The fields of /proc/PID/stat after the name, or None once the process has ended."""
        try:
            line = Path(f"/proc/{pid}/stat").read_text()
        except OSError:
            return None

        fields = line.rpartition(")")[2].split()
        zombie_or_dead = fields[_STATE] in "ZX"
        return None if zombie_or_dead else fields

    def alive(self):
        fields = self.status(self.pid)
        return fields is not None and fields[_START_TIME] == self.start_time

    def cpu_seconds(self):
        """Its time in user mode, or 0 once it has ended."""
        fields = self.status(self.pid)
        if not fields:
            return 0
        return int(fields[_USER_TICKS]) / os.sysconf("SC_CLK_TCK")

    def program(self):
        """The name of its program, without the folder. It is empty once the process has ended."""
        with suppress(OSError):
            words = Path(f"/proc/{self.pid}/cmdline").read_text().split("\0")
            return Path(words[0]).name
        return ""


def descendants(pid):
    """The living children of the process, their children, and so on."""
    living = {}
    for path in Path("/proc").glob("[0-9]*"):
        fields = Process.status(path.name)
        if fields:
            living[int(path.name)] = fields

    # The list grows while it is walked.
    found = [pid]
    for parent in found:
        found.extend(child for child, fields in living.items() if int(fields[_PARENT]) == parent)

    return [Process(child, living[child][_START_TIME]) for child in found[1:]]
