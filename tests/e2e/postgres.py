"""A PostgreSQL of one's own, reached through a socket in a temporary folder."""

import os
import pwd
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

_START_SECONDS = 120


def _programs() -> Path:
    """The folder of the newest version's programs."""

    def version(initdb: Path) -> float:
        return float(initdb.parts[-3])

    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=version)
    if not found:
        raise FileNotFoundError(
            "there is no /usr/lib/postgresql/*/bin/initdb: install the package postgresql"
        )
    return found[-1].parent


def _state_and_parent(pid: int) -> tuple[str, int]:
    """Raises OSError if there is no such process."""
    line = Path(f"/proc/{pid}/stat").read_text()
    state, parent, *_ = line.rpartition(")")[2].split()
    return state, int(parent)


def _is_zombie(pid: int) -> bool:
    state, _ = _state_and_parent(pid)
    return state == "Z"


class Postgres:
    """One PostgreSQL server, with new data. `settings` are as in postgresql.conf.

    It answers by the time that it is made. Whoever makes it must `close` it, which deletes its
    data. If one of PostgreSQL's programs fails, RuntimeError is raised. It is not thread-safe.
    """

    def __init__(self, **settings: str) -> None:
        self._programs = _programs()
        # Not in $TMPDIR, which may be closed to another user, or too long for a socket's name.
        self._folder = Path(tempfile.mkdtemp(prefix="kernseal-postgres-", dir="/tmp"))
        self._settings = {
            "listen_addresses": "",
            "unix_socket_directories": str(self._folder),
            **settings,
        }
        self._databases = 0

        # The arguments of subprocess with which every program of PostgreSQL is run.
        self._as_owner: dict[str, Any] = {
            "cwd": self._folder,
            "env": {name: value for name, value in os.environ.items() if not name.startswith("PG")},
            "stdin": subprocess.DEVNULL,
        }
        # PostgreSQL refuses to run as root.
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            os.chown(self._folder, nobody.pw_uid, nobody.pw_gid)
            self._as_owner |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}

        access = ["-U", "kernseal", "-A", "trust"]
        self._run("initdb", "-D", "data", *access, "-E", "UTF8", "--no-locale", "--no-sync")
        self.start()

    def _run(self, program: str, *arguments: str) -> str:
        command = [str(self._programs / program), *arguments]
        done = subprocess.run(
            command, capture_output=True, text=True, check=False, **self._as_owner
        )

        if done.returncode != 0:
            raise RuntimeError(f"{program}: {done.stdout}{done.stderr}")
        return str(done.stdout)

    def url(self, name: str) -> str:
        return f"postgresql://kernseal@/{name}?host={self._folder}&port=5432"

    def sql(self, url: str, statement: str) -> str:
        """The rows of the result, one a line, with | between columns."""
        return self._run("psql", "-XAtq", "-d", url, "-c", statement).strip()

    def dump(self, url: str) -> str:
        return self._run("pg_dump", "-d", url)

    def load(self, url: str, dump: str) -> None:
        script = self._folder / "dump.sql"
        script.write_text(dump)
        script.chmod(0o644)
        self._run("psql", "-Xq", "-v", "ON_ERROR_STOP=1", "-d", url, "-f", str(script))

    def new_database(self, options: str = "") -> str:
        """Returns its URL. `options` are those of CREATE DATABASE."""
        self._databases += 1
        name = f"store{self._databases}"
        self.sql(self.url("postgres"), f"CREATE DATABASE {name} {options}")
        return self.url(name)

    def drop_database(self, url: str) -> None:
        name = urlsplit(url).path[1:]
        self.sql(self.url("postgres"), f"DROP DATABASE {name} WITH (FORCE)")

    def start(self) -> None:
        """Returns once it answers. After `kill`, this starts it again with the same data."""
        log = self._folder / "log"
        options = [f"--{name}={value}" for name, value in self._settings.items()]
        command = [str(self._programs / "postgres"), "-D", "data", *options]
        with log.open("a") as output:
            self.process = subprocess.Popen(command, stdout=output, stderr=output, **self._as_owner)

        deadline = time.monotonic() + _START_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(RuntimeError):
                self._run("pg_isready", "-d", self.url("postgres"))
                return
            time.sleep(0.05)

        self.process.kill()
        raise RuntimeError(f"PostgreSQL did not start: {log.read_text()}")

    def pids(self) -> list[int]:
        """The postmaster and its children."""
        pids = [self.process.pid]
        for path in Path("/proc").glob("[0-9]*"):
            pid = int(path.name)
            with suppress(OSError):
                _, parent = _state_and_parent(pid)
                if parent == self.process.pid:
                    pids.append(pid)
        return pids

    def kill(self) -> None:
        """Every process gets SIGKILL, so what was only in its buffers is lost."""
        # While it is stopped, it neither starts children nor frees their numbers.
        self.process.send_signal(signal.SIGSTOP)
        os.waitpid(self.process.pid, os.WUNTRACED)

        children = self.pids()[1:]
        for child in children:
            os.kill(child, signal.SIGKILL)
        while not all(_is_zombie(child) for child in children):
            time.sleep(0.01)

        self.process.kill()
        self.process.wait()

    def close(self) -> None:
        if self.process.poll() is not None:
            # Only a start frees the shared memory that a killed one left.
            self.start()

        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()
        shutil.rmtree(self._folder)
