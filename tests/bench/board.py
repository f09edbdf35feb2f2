"""Fills a board with one problem's shipped solutions on this machine's GPU, closes it, and saves its page."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Site:
    command: Path
    state: Path
    address: str
    url: str

    def token(self, name: str, role: str) -> str:
        arguments = ["token", "create", name, "--role", role, "--state", str(self.state)]
        return subprocess.check_output([self.command, *arguments], text=True).strip()

    def board(self, token: str, *arguments: str) -> "subprocess.CompletedProcess[str]":
        return subprocess.run(
            [self.command, "board", *arguments, "--json", "--server", self.address],
            env=os.environ | {"KERNSEAL_TOKEN": token},
            stdout=subprocess.PIPE,
            text=True,
        )


@contextmanager
def serve(command: Path, *options: str) -> Iterator[Site]:
    with tempfile.TemporaryDirectory() as state:
        listeners = ["--listen", "127.0.0.1:0", "--web", "127.0.0.1:0"]
        arguments = ["serve", "--device", "gpu", "--state", state, *listeners, *options]
        with subprocess.Popen([command, *arguments], stdout=subprocess.PIPE, text=True) as server:
            assert server.stdout is not None
            try:
                address, url = (server.stdout.readline().strip().rpartition(" ")[2] for _ in range(2))
                if not url:
                    sys.exit("the server did not start")
                yield Site(command, Path(state), address, url)
            finally:
                server.terminate()


def fill(site: Site, problem: str, model: str, margin: float) -> bytes:
    """Returns the page of the closed board."""
    admin = site.token("admin", "admin")

    def order(*arguments: str) -> str:
        done = site.board(admin, *arguments)
        if done.returncode != 0:
            sys.exit(f"kernseal board {arguments[0]} failed")
        return done.stdout

    def await_runs() -> None:
        while not all(standing["evaluation_ids"] for standing in json.loads(order("show", problem))["standings"]):
            time.sleep(0.1)

    title = f"The shipped solutions of {problem}"
    order("create", problem, problem, "--title", title, "--gpu-model", model, "--margin", str(margin))
    pack = site.command.resolve().parents[1] / "share/kernels" / problem
    for source in [pack / "starter.cu", *sorted(pack.glob("solutions/*.cu"))]:
        if site.board(site.token(source.stem, "submitter"), "submit", problem, problem, str(source)).returncode != 0:
            print(f"{source.name} was not scored, and is left out", file=sys.stderr)
        await_runs()
    order("close", problem)
    await_runs()
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"{site.url}/boards/{problem}") as page:
        return bytes(page.read())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("page", type=Path, help="the HTML file to write")
    parser.add_argument("--problem", default="matmul_bf16", help="a shipped problem")
    parser.add_argument("--margin", type=float, default=20, help="in percent; the problem must support it")
    parser.add_argument("--gpu-model", default="NVIDIA", help="any part of the model's name")
    parser.add_argument("--command", type=Path, default=Path("build/bin/kernseal"), help="the kernseal binary")
    options = parser.parse_args()
    with serve(options.command) as site:
        options.page.write_bytes(fill(site, options.problem, options.gpu_model, options.margin))


if __name__ == "__main__":
    main()
