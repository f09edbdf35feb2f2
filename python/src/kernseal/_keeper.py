"""A script: PARENT_PID FOLDER COMMAND... runs the command until SIGTERM or the parent's end, then removes the folder.

A parent-death signal would not do: it comes when the starting thread ends, and leaves the folder.
"""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress

_STOP_SECONDS = 10


def main(parent: str, folder: str, *command: str) -> None:
    signals: list[int] = []
    signal.signal(signal.SIGTERM, lambda number, _: signals.append(number))
    try:
        with subprocess.Popen(command) as server:
            while not signals and os.getppid() == int(parent) and server.poll() is None:
                with suppress(subprocess.TimeoutExpired):
                    server.wait(0.2)
            server.terminate()
            with suppress(subprocess.TimeoutExpired):
                server.wait(_STOP_SECONDS)
            server.kill()
    except OSError as error:
        sys.exit(str(error))
    finally:
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
