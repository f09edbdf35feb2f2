"""Fills a board with one problem's shipped solutions on this machine's GPU, closes it, and saves
its page.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Site:
    """A running server with web pages, driven through the command line."""

    command: Path
    state: Path
    address: str
    url: str

    def token(self, name: str, role: str) -> str:
        """Creates a token. Raises CalledProcessError if the command fails."""
        arguments = ["token", "create", name, "--role", role, "--state", str(self.state)]
        output = subprocess.check_output([self.command, *arguments], text=True)
        return output.strip()

    def board(self, token: str, *arguments: str) -> "subprocess.CompletedProcess[str]":
        """Runs `kernseal board`, and captures its JSON. The caller checks the exit code."""
        return subprocess.run(
            [self.command, "board", *arguments, "--json", "--server", self.address],
            env=os.environ | {"KERNSEAL_TOKEN": token},
            stdout=subprocess.PIPE,
            text=True,
        )

    def await_final(self, token: str, board: str) -> dict[str, Any]:
        """The board's record, once its final has ended."""
        while True:
            record: dict[str, Any] = json.loads(self.board(token, "show", board).stdout)
            if record["state"] == "BOARD_STATE_CLOSED":
                return record
            time.sleep(0.1)


@contextmanager
def serve(command: Path, *options: str) -> Iterator[Site]:
    """Runs a server on free ports, with a temporary state. Exits if it does not start."""
    with tempfile.TemporaryDirectory() as state:
        listeners = ["--listen", "127.0.0.1:0", "--web", "127.0.0.1:0"]
        arguments = ["serve", "--device", "gpu", "--state", state, *listeners, *options]

        with subprocess.Popen([command, *arguments], stdout=subprocess.PIPE, text=True) as server:
            assert server.stdout is not None
            try:
                address = _last_word(server.stdout.readline())
                url = _last_word(server.stdout.readline())
                if not url:
                    sys.exit("the server did not start")

                yield Site(command, Path(state), address, url)
            finally:
                server.terminate()


def _last_word(line: str) -> str:
    _, _, word = line.strip().rpartition(" ")
    return word


def fill(site: Site, problem: str, model: str, only: Collection[str] = ()) -> bytes:
    """Creates, fills and closes a board, and returns its page. Exits if an admin's call fails."""
    board = problem
    admin_token = site.token("admin", "admin")

    def as_admin(*arguments: str) -> str:
        done = site.board(admin_token, *arguments)
        if done.returncode != 0:
            sys.exit(f"kernseal board {arguments[0]} failed")
        return done.stdout

    def wait_for_evaluations() -> None:
        while True:
            standings = json.loads(as_admin("show", board))["standings"]
            if all(standing["evaluation_ids"] for standing in standings):
                return
            time.sleep(0.1)

    title = f"The shipped solutions of {problem}"
    as_admin("create", board, problem, "--title", title, "--gpu-model", model)

    pack = site.command.resolve().parents[1] / "share/kernels" / problem
    sources = [pack / "starter.cu", *sorted(pack.glob("solutions/*.cu"))]
    for source in sources:
        if only and source.stem not in only:
            continue

        token = site.token(source.stem, "submitter")
        submitted = site.board(token, "submit", board, problem, str(source))
        if submitted.returncode != 0:
            print(f"{source.name} was not scored, and is left out", file=sys.stderr)
        wait_for_evaluations()

    as_admin("close", board)
    site.await_final(admin_token, board)

    without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with without_proxy.open(f"{site.url}/boards/{board}") as page:
        return bytes(page.read())


def main() -> None:
    """Writes the page to the file that the command line names."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("page", type=Path, help="the HTML file to write")
    parser.add_argument("--problem", default="matmul_bf16", help="a shipped problem")
    parser.add_argument("--only", nargs="+", default=[], help="solutions, by name")
    parser.add_argument("--gpu-model", default="NVIDIA", help="any part of the model's name")
    parser.add_argument(
        "--command", type=Path, default=Path("build/bin/kernseal"), help="the kernseal binary"
    )
    options = parser.parse_args()

    with serve(options.command) as site:
        page = fill(site, options.problem, options.gpu_model, options.only)
        options.page.write_bytes(page)


if __name__ == "__main__":
    main()
