"""Starts a server on this machine, and ends it."""

import os
import selectors
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import weakref
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from typing_extensions import Self

from kernseal._errors import KernsealError

_START_SECONDS = 300
_LOG_TAIL_CHARACTERS = 2000


class LocalServer:
    """A running `kernseal serve`.

    It ends with close(), when nothing refers to this object, or with this process, however that
    ends. A program that is missing or does not start raises KernsealError.

    Args:
        arguments: Further options of `serve`.
        listen: Where to listen; by default a free port.
        state: The folder of the key and the store. Without it they are temporary.
        binary: The program; by default $KERNSEAL_BINARY, or else the `kernseal` that was installed
            with this package, or else that on PATH.

    Attributes:
        address: The HOST:PORT that it listens on.
        state: The state folder in use.
    """

    def __init__(
        self,
        arguments: Sequence[str] = (),
        *,
        listen: str = "127.0.0.1:0",
        state: str | os.PathLike[str] | None = None,
        binary: str | os.PathLike[str] | None = None,
    ) -> None:
        program = find_program(binary)

        temporary_folder = Path(tempfile.mkdtemp(prefix="kernseal-"))
        if state is None:
            self.state = temporary_folder
            _share_cache(temporary_folder)
        else:
            self.state = Path(state)

        supervisor = _supervisor_command(temporary_folder)
        serve = [program, "serve", "--listen", listen, "--state", str(self.state), *arguments]

        # The log is read through this handle, since the folder is gone once the server has ended.
        with (temporary_folder / "log").open("a+", errors="replace") as log:
            process = subprocess.Popen(
                [*supervisor, *serve],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                start_new_session=True,
            )
            self._stop = weakref.finalize(self, _stop, process, os.getpid())

            listening = False
            try:
                first_line = _read_first_line(process)
                listening = first_line.startswith("listening on ")
            finally:
                if not listening:
                    self.close()

            if not listening:
                log.seek(0)
                log_tail = log.read()[-_LOG_TAIL_CHARACTERS:].strip()
                cause = log_tail or "it gave no address, and no reason"
                raise KernsealError(f"{program} serve did not start: {cause}")

        self.address = first_line.split()[-1]

    def close(self) -> None:
        """Ends the server, waits for that, and removes a temporary state folder.

        It may be repeated. In a forked child it does nothing.
        """
        self._stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def find_program(binary: str | os.PathLike[str] | None) -> str:
    name = os.fspath(binary or os.environ.get("KERNSEAL_BINARY") or "kernseal")

    # The wheel's command lies there, whether or not its environment is activated.
    installed = shutil.which(name, path=sysconfig.get_path("scripts"))
    program = installed or shutil.which(name)
    if not program:
        raise KernsealError(
            f"there is no program {name!r} to start a server with. "
            "Give a server's address (or set KERNSEAL_SERVER), "
            "put kernseal on PATH, or set KERNSEAL_BINARY"
        )
    return program


def _share_cache(state: Path) -> None:
    """Links `state` to the command line's cache of compiled trusted code, where that is possible.

    Only the first start is then slow.
    """
    with suppress(OSError, RuntimeError):
        state_home = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state"
        cache = Path(state_home, "kernseal/cache").absolute()

        # mkdir() gives its mode only to the last folder, and both must be private.
        cache.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        cache.mkdir(mode=0o700, exist_ok=True)

        (state / "cache").symlink_to(cache)


def _supervisor_command(temporary_folder: Path) -> list[str]:
    script = Path(__file__).with_name("_supervisor.py")
    return [sys.executable, "-I", "-S", str(script), str(os.getpid()), str(temporary_folder)]


def _read_first_line(process: "subprocess.Popen[bytes]") -> str:
    """Empty if the process ends, or stays silent for too long."""
    assert process.stdout is not None

    with selectors.DefaultSelector() as selector:
        selector.register(process.stdout, selectors.EVENT_READ)
        readable = selector.select(_START_SECONDS)

    if not readable:
        return ""
    return process.stdout.readline().decode(errors="replace")


def _stop(process: "subprocess.Popen[bytes]", owner_pid: int) -> None:
    if os.getpid() != owner_pid:
        return  # A forked child leaves its parent's server alone.

    process.terminate()
    process.communicate()
