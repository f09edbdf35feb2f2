"""Runs the command lines of deploy/ on this machine, with the binary in $KERNSEAL_BUILD or build/.

No container runs. A folder stands for each one's file system, 127.0.0.1 for its addresses,
emulation for the GPU and SQLite for PostgreSQL.
"""

import os
import re
import select
import ssl
import subprocess
import time
import urllib.request
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[1]
BINARY = Path(os.environ.get("KERNSEAL_BUILD", REPOSITORY / "build")).resolve() / "bin/kernseal"
# The bound on any wait, in seconds. Only a failing test comes near it.
PATIENCE = 120

# These find what stands for something else here, in a command line or in a configuration file.
_ROOT = re.compile(r"(?<![\w/])/(?=etc/|run/|var/)")
_ADDRESS = re.compile(r"((?:listen|metrics|probes|web)(?:=| = \"))[^\"\s]+")
_GPU = re.compile(r"(device(?:=| = \"))gpu")


def output_of(*command, **options):
    """Runs a command, which must succeed. The result has its `stdout` and `stderr` as text."""
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=PATIENCE, check=False, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


class Host:
    """A machine or a container, with the folder `root` for its file system.

    It keeps one server or one worker running. The ExitStack `stack` kills that, if the test has
    not stopped it. A command that fails also fails an assertion.
    """

    def __init__(self, root, stack, environment):
        self.root = root
        self.stack = stack

        self.environment = {
            name: value for name, value in os.environ.items() if not name.startswith("KERNSEAL_")
        }
        for name, value in environment.items():
            self.environment[name] = self.localise(value)

        self.state = root / "var/lib/kernseal"
        self.state.mkdir(parents=True)

    def localise(self, text):
        """The text with its paths under `root`, its listeners on loopback, and no GPU."""
        text = _ROOT.sub(f"{self.root}/", text)
        text = _ADDRESS.sub(r"\g<1>127.0.0.1:0", text)
        return _GPU.sub(r"\1cpu", text)

    def mount(self, folder, files):
        """`files` has texts by name. They are read-only, as secrets are."""
        folder = self.root / folder.lstrip("/")
        folder.mkdir(parents=True, exist_ok=True)

        for name, text in files.items():
            (folder / name).write_text(text)
            (folder / name).chmod(0o444)

    def run(self, *command):
        """Runs a command to its end, and returns its standard output."""
        words = [self.localise(str(word)) for word in command]
        return output_of(*words, env=self.environment).stdout

    def start(self, arguments):
        """Starts kernseal, and does not wait for it."""
        apart_from_their_values = {"--listen", "--metrics", "--probes", "--web"} & set(arguments)
        assert not apart_from_their_values, "only --option=ADDRESS is moved to loopback"

        command = [BINARY, *map(self.localise, arguments)]
        process = subprocess.Popen(command, env=self.environment, stdout=subprocess.PIPE, text=True)
        self.process = self.stack.enter_context(process)
        self.stack.callback(self.process.kill)

    def readable(self, seconds):
        """Whether, within this time, the process prints something or ends."""
        ready, _, _ = select.select([self.process.stdout], [], [], seconds)
        return bool(ready)

    def serve(self, arguments):
        """Starts a server that has --metrics, and waits to learn its `address` and `metrics`."""
        self.start(arguments)
        assert self.readable(PATIENCE), "the server did not start"

        first_line = self.process.stdout.readline()
        self.address = first_line.removeprefix("listening on ").strip()
        assert self.address.startswith("127.0.0.1:")

        second_line = self.process.stdout.readline()
        self.metrics = second_line.split()[-1].removesuffix("/metrics")

    def get(self, path, certificate, token=None):
        """The text at this path of the server's --metrics listener."""
        trust = ssl.create_default_context(cadata=certificate)
        handlers = [urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=trust)]
        opener = urllib.request.build_opener(*handlers)

        headers = {"Authorization": f"Bearer {token}"} if token else {}
        request = urllib.request.Request(self.metrics + path, headers=headers)
        with opener.open(request, timeout=PATIENCE) as response:
            return response.read().decode()

    def stop(self):
        self.process.terminate()
        assert self.process.wait(PATIENCE) == 0


def join(worker, arguments, server, certificate, token):
    """Starts a worker, waits until the server counts its device as healthy, and stops them both."""

    def joined():
        metrics = server.get("/metrics", certificate, token)
        return re.search(r"^kernseal_gpu_healthy.* 1$", metrics, re.M)

    server_option = f"--server={server.address}"
    worker.start([server_option if word.startswith("--server=") else word for word in arguments])

    deadline = time.monotonic() + PATIENCE
    while not joined():
        # Its output ends when it does.
        assert not worker.readable(0.1), "the worker ended"
        assert time.monotonic() < deadline, "the worker did not join"

    worker.stop()
    server.stop()
