"""A script that ties a server and its temporary folder to the life of another process.

Usage: _supervisor.py PARENT_PID FOLDER COMMAND...

It runs the command until SIGTERM or the parent's end, and then removes the folder. A parent-death
signal would not do: it comes when the starting thread ends, and leaves the folder.
"""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress

_POLL_SECONDS = 0.2
_STOP_SECONDS = 10


def main(parent_pid: str, folder: str, *command: str) -> None:
    """Returns once the command has ended. Exits with the cause if it cannot be started."""
    stop_requested = False

    def request_stop(*_: object) -> None:
        nonlocal stop_requested
        stop_requested = True

    signal.signal(signal.SIGTERM, request_stop)

    try:
        with subprocess.Popen(command) as server:
            while not stop_requested and _is_parent(parent_pid) and server.poll() is None:
                _wait(server, _POLL_SECONDS)

            server.terminate()
            _wait(server, _STOP_SECONDS)
            server.kill()
    except OSError as error:
        sys.exit(str(error))
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _is_parent(pid: str) -> bool:
    """A process whose parent has ended is given to another."""
    return os.getppid() == int(pid)


def _wait(process: "subprocess.Popen[bytes]", seconds: float) -> None:
    with suppress(subprocess.TimeoutExpired):
        process.wait(seconds)


if __name__ == "__main__":
    main(*sys.argv[1:])
