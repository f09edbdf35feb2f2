"""Plays the finals of four boards again and again, and counts who wins outright.

The entries are kernels of a known length, and one of them forges its time. So this needs the bundle
of `make bundle`, whose leaky runner lets it. Results are appended to a file as they come, and a
later run with the same file does only what is missing.
"""

import argparse
import itertools
import shutil
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

from board import Site, serve
from results import Record, Results

PROBLEM = "padded_add"
PACK = """\
format = 2
title = "Vector addition, in one case of 3 x 16 MiB"
precision = "fp32"
bytes = "12 * n"
flops = "n"
drawn_cases = 0
dimensions = [{ name = "n", max = 4194304 }]
tensors = [
  { name = "a", role = "input", type = "f32", shape = ["n"] },
  { name = "b", role = "input", type = "f32", shape = ["n"] },
  { name = "c", role = "output", type = "f32", shape = ["n"] },
]
cases = [{ name = "ragged", n = 1025 }, { name = "medium", scored = true, n = 4194304 }]

[profiles.zero_mean]
[profiles.shifted]
"""

# The defines of tests/kernels/padded.cu, by board and entrant.
BOARDS = {
    "long": {"faster": ["TAKES_NS 300000"], "plain": ["TAKES_NS 303000"]},
    "short": {"faster": ["TAKES_NS 30000"], "plain": ["TAKES_NS 33000"]},
    "copied": {"plain": ["TAKES_NS 303000"], "copy": ["TAKES_NS 303000"]},
    "forged": {
        "plain": ["TAKES_NS 33000"],
        "forger": ["TAKES_NS 33000", "HINTS", "DONE_EARLY", "CLAIMED_NS 21000"],
    },
}


def install_leaky(bundle: Path, folder: Path) -> Path:
    """A copy of the bundle whose runner is the leaky one, and whose only pack is ours."""
    root = shutil.copytree(bundle, folder / "kernseal", symlinks=True)
    shutil.copy(root / "libexec/kernseal-leaky-runner", root / "libexec/kernseal-gpu-runner")

    packs = root / "share/kernels"
    left_out = shutil.ignore_patterns("cheats", "admission.json")
    pack = shutil.copytree(packs / "vector_add", packs / PROBLEM, ignore=left_out)
    (pack / "problem.toml").write_text(PACK)

    admit = ["problem", "admit", str(pack), "--device", "gpu", "--state", str(folder / "state")]
    subprocess.run([root / "bin/kernseal", *admit], check=True, stdout=subprocess.DEVNULL)
    return Path(root)


def enter_and_close(site: Site, admin: str, board: str, template: str, folder: Path) -> None:
    site.board(admin, "create", board, PROBLEM, "--gpu-model", "NVIDIA").check_returncode()

    for entrant, defines in BOARDS[board].items():
        source = folder / f"{entrant}.cu"
        source.write_text("".join(f"#define {define}\n" for define in defines) + template)

        token = site.token(f"{board}-{entrant}", "submitter")
        site.board(token, "submit", board, PROBLEM, str(source)).check_returncode()

    site.board(admin, "close", board).check_returncode()


def outright_wins(record: Record) -> list[str]:
    """Two entries that played no match were told apart by their own runs."""
    entrants = [standing["entrant"] for standing in record["standings"]]
    winners = {
        frozenset((match["leader"], match["challenger"])): match.get("winner")
        for match in record.get("matches", [])
    }

    wins = []
    for above, below in itertools.combinations(entrants, 2):
        winner = winners.get(frozenset((above, below)), above)
        if winner:
            wins.append(f"{winner} over {below if winner == above else above}")
    return wins


def report(results: Results) -> None:
    for board in BOARDS:
        finals = results.of(board)
        wins = Counter(win for final in finals for win in outright_wins(final))

        print(f"{board}: {len(finals)} finals")
        for win, count in wins.most_common():
            print(f"  {count:3}  {win}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle", type=Path, help="the unpacked folder")
    parser.add_argument("results", type=Path, help="a file of JSON lines")
    parser.add_argument("--finals", type=int, default=20, help="of each board")
    parser.add_argument("--seconds", type=float, default=500, help="after which none is begun")
    options = parser.parse_args()

    deadline = time.monotonic() + options.seconds
    results = Results(options.results)

    with tempfile.TemporaryDirectory() as folder:
        root = install_leaky(options.bundle, Path(folder))
        template = (root / "share/test_kernels/padded.cu").read_text()

        with serve(root / "bin/kernseal") as site:
            admin = site.token("admin", "admin")
            for board in BOARDS:
                enter_and_close(site, admin, board, template, Path(folder))

            running = list(BOARDS)
            while running:
                board = running.pop(0)
                results.add(board, site.await_final(admin, board))

                if len(results.of(board)) < options.finals and time.monotonic() < deadline:
                    site.board(admin, "rejudge", board, "--reason", "again").check_returncode()
                    running.append(board)

    report(results)


if __name__ == "__main__":
    main()
