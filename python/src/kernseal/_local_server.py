import os
import selectors
import shutil
import subprocess
import sys
import tempfile
import weakref
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from typing_extensions import Self

from kernseal._errors import KernsealError

_START_SECONDS = 300


class LocalServer:
    """`kernseal serve`, by default on a free port. It ends with close(), or with this process, however that ends.

    `arguments` are further options of `serve`. Without `state` the key and the store are temporary.
    """

    def __init__(
        self,
        arguments: Sequence[str] = (),
        *,
        listen: str = "127.0.0.1:0",
        state: str | os.PathLike[str] | None = None,
        binary: str | os.PathLike[str] | None = None,
    ) -> None:
        program = _find(binary)
        folder = Path(tempfile.mkdtemp(prefix="kernseal-"))
        self.state = folder if state is None else Path(state)
        if state is None:
            _share_cache(folder)
        keeper = [
            sys.executable,
            "-I",
            "-S",
            str(Path(__file__).with_name("_keeper.py")),
            str(os.getpid()),
            str(folder),
        ]
        with (folder / "log").open("a+", errors="replace") as log:
            process = subprocess.Popen(
                [*keeper, program, "serve", "--listen", listen, "--state", self.state, *arguments],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                start_new_session=True,
            )
            self._stop = weakref.finalize(self, _stop, process, os.getpid())
            line = ""
            try:
                line = _first_line(process)
            finally:
                if not line.startswith("listening on "):
                    self.close()
            if not self._stop.alive:
                log.seek(0)
                cause = log.read()[-2000:].strip() or "it gave no address, and no reason"
                raise KernsealError(f"{program} serve did not start: {cause}")
        self.address = line.split()[-1]

    def close(self) -> None:
        self._stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _find(binary: str | os.PathLike[str] | None) -> str:
    name = os.fspath(binary or os.environ.get("KERNSEAL_BINARY") or "kernseal")
    if program := shutil.which(name):
        return program
    raise KernsealError(
        f"there is no program {name!r} to start a server with. Give a server's address (or set KERNSEAL_SERVER), "
        "put kernseal on PATH, or set KERNSEAL_BINARY"
    )


def _share_cache(state: Path) -> None:
    """Compiled trusted code is kept where the command line keeps it, so that only the first start is slow."""
    with suppress(OSError, RuntimeError):
        cache = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state", "kernseal/cache").absolute()
        cache.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        cache.mkdir(mode=0o700, exist_ok=True)
        (state / "cache").symlink_to(cache)


def _first_line(process: "subprocess.Popen[bytes]") -> str:
    assert process.stdout is not None
    with selectors.DefaultSelector() as selector:
        selector.register(process.stdout, selectors.EVENT_READ)
        return process.stdout.readline().decode(errors="replace") if selector.select(_START_SECONDS) else ""


def _stop(process: "subprocess.Popen[bytes]", owner: int) -> None:
    if os.getpid() == owner:  # A forked child leaves its parent's server alone.
        process.terminate()
        process.communicate()
