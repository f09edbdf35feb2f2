"""Climbs to the best tile sizes of a matrix product. It needs a kernseal server with a GPU."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path
from string import Template
from typing import NamedTuple

import kernseal

KERNEL = Template(Path(__file__).with_name("tiled_matmul.cu").read_text())
SIZES = {"tile_m": (16, 32, 64, 128, 256), "tile_n": (16, 32, 64, 128, 256), "tile_k": (4, 8, 16, 32, 64)}


class Tiles(NamedTuple):
    tile_m: int = 16
    tile_n: int = 16
    tile_k: int = 16

    def source(self) -> str:
        return KERNEL.substitute(self._asdict())

    def neighbours(self) -> Iterator["Tiles"]:
        for name, size in self._asdict().items():
            yield from (self._replace(**{name: other}) for other in (size // 2, size * 2) if other in SIZES[name])


def climb(client: kernseal.Client) -> tuple[Tiles, kernseal.Interval]:
    verdicts: dict[Tiles, kernseal.Verdict] = {}
    best, candidates = None, [Tiles()]
    while candidates:
        batch = client.evaluate_many([("matmul_f32", tiles.source()) for tiles in candidates], device="gpu")
        verdicts.update(zip(candidates, batch, strict=True))
        for tiles in candidates:
            print(f"{tiles}: {verdicts[tiles].feedback.splitlines()[0]}")
        leader = max(candidates, key=lambda tiles: kernseal.reward(verdicts[tiles]))
        speedup = verdicts[leader].speedup
        # Only a gain beyond both intervals counts, so that the search does not follow noise.
        if speedup is None or (best and speedup.low <= best[1].high):
            break
        best = leader, speedup
        candidates = [tiles for tiles in leader.neighbours() if tiles not in verdicts]
    if best is None:
        sys.exit(f"the first kernel failed:\n{verdicts[Tiles()].feedback}")
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--server", metavar="ADDRESS", help="default: $KERNSEAL_SERVER, or else a local server")
    try:
        with kernseal.Client(parser.parse_args().server) as client:
            tiles, speedup = climb(client)
    except kernseal.KernsealError as error:
        sys.exit(f"This search times kernels, so it needs a working server with a GPU.\n{error}")
    print(f"best: {tiles}, speedup {speedup.value:.3f} ({speedup.low:.3f} to {speedup.high:.3f})")


if __name__ == "__main__":
    main()
