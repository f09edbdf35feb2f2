"""Judges honest matrix products in sustained turns, while a load keeps the card hot.

It needs PyTorch and a Hopper card. It changes none of the card's settings.
"""

import argparse
import itertools
import shutil
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

from results import Record
from service import Service

PROBLEM = "matmul_sustained"
SOLUTIONS = ("wgmma_tma.cu", "wmma.cu")
LOAD_SIZE = 8192


def make_pack(command: Path, folder: Path) -> Path:
    """An admitted copy of `matmul_bf16` in `folder`, whose turns are sustained."""
    pack = folder / PROBLEM
    shutil.copytree(command.parent.parent / "share/kernels/matmul_bf16", pack)

    with (pack / "problem.toml").open("a") as definition:
        definition.write('\n[timing]\nturns = "sustained"\n')

    subprocess.run([command, "problem", "admit", pack], check=True)
    return pack


def heat(seconds: float) -> None:
    """Multiplies random matrices, which holds the card at its power limit."""
    import torch

    matrix = torch.randn(LOAD_SIZE, LOAD_SIZE, dtype=torch.bfloat16, device="cuda")
    product = torch.empty_like(matrix)

    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        for _ in range(50):
            torch.mm(matrix, matrix, out=product)
        torch.cuda.synchronize()


def describe(verdict: Record) -> str:
    if verdict["outcome"] != "SCORED":
        return f"{verdict['outcome']} {verdict['message']}"

    cases = [
        f"{case['name']} at {case['telemetry']['temperature_c']} °C and "
        f"{case['telemetry']['sm_clock_mhz']} MHz, bound {case['forgery_bound_us']:.1f} µs"
        for case in verdict["cases"]
    ]
    return f"SCORED {verdict['speedup']:.3f}x; {'; '.join(cases)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", type=Path, help="the program kernseal")
    parser.add_argument("--runs", type=int, default=20, help="evaluations")
    parser.add_argument("--warm", type=float, default=30, help="seconds of load at the start")
    parser.add_argument("--between", type=float, default=2, help="and before each evaluation")
    options = parser.parse_args()
    command = options.command.resolve()

    outcomes: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        pack = make_pack(command, Path(folder))

        with Service(command, ["--device", "gpu", "--problems", folder]) as service:
            heat(options.warm)

            for name in itertools.islice(itertools.cycle(SOLUTIONS), options.runs):
                heat(options.between)
                verdict = service.evaluate(PROBLEM, (pack / "solutions" / name).read_text())

                outcomes[verdict["outcome"]] += 1
                print(f"{name}: {describe(verdict)}", flush=True)

    print(dict(outcomes))


if __name__ == "__main__":
    main()
