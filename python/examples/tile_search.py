"""Climbs to the best tile sizes of a matrix product. It needs a kernseal server with a GPU."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path
from string import Template
from typing import NamedTuple

import kernseal

KERNEL = Template(Path(__file__).with_name("tiled_matmul.cu").read_text())
SIZES = {
    "tile_m": (16, 32, 64, 128, 256),
    "tile_n": (16, 32, 64, 128, 256),
    "tile_k": (4, 8, 16, 32, 64),
}


class Tiles(NamedTuple):
    """One point of the search, which starts at the defaults."""

    tile_m: int = 16
    tile_n: int = 16
    tile_k: int = 16

    def source(self) -> str:
        """The kernel with these sizes."""
        return KERNEL.substitute(self._asdict())

    def neighbours(self) -> Iterator["Tiles"]:
        """The points within SIZES that have one size halved or doubled."""
        for name, size in self._asdict().items():
            for other_size in (size // 2, size * 2):
                if other_size in SIZES[name]:
                    yield self._replace(**{name: other_size})


def climb(client: kernseal.Client) -> tuple[Tiles, kernseal.Interval]:
    """Moves to the best neighbour until none is faster, and returns the tiles and their speedup.

    Exits if the first kernel fails.
    """
    verdicts: dict[Tiles, kernseal.Verdict] = {}
    best_tiles = Tiles()
    best_speedup = None

    candidates = [best_tiles]
    while candidates:
        submissions = [("matmul_f32", tiles.source()) for tiles in candidates]
        batch = client.evaluate_many(submissions, device="gpu")

        for tiles, verdict in zip(candidates, batch, strict=True):
            verdicts[tiles] = verdict
            headline = verdict.feedback.splitlines()[0]
            print(f"{tiles}: {headline}")

        leader = max(candidates, key=lambda tiles: kernseal.reward(verdicts[tiles]))
        speedup = verdicts[leader].speedup
        if speedup is None:
            break

        # Only a gain beyond both intervals counts, so that the search does not follow noise.
        if best_speedup is not None and speedup.low <= best_speedup.high:
            break

        best_tiles = leader
        best_speedup = speedup
        candidates = [tiles for tiles in leader.neighbours() if tiles not in verdicts]

    if best_speedup is None:
        sys.exit(f"the first kernel failed:\n{verdicts[best_tiles].feedback}")
    return best_tiles, best_speedup


def main() -> None:
    """Runs the search, and prints its result."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--server", metavar="ADDRESS", help="default: $KERNSEAL_SERVER, or else a local server"
    )
    options = parser.parse_args()

    try:
        with kernseal.Client(options.server) as client:
            tiles, speedup = climb(client)
    except kernseal.KernsealError as error:
        sys.exit(f"This search times kernels, so it needs a working server with a GPU.\n{error}")

    print(f"best: {tiles}, speedup {speedup.value:.3f} ({speedup.low:.3f} to {speedup.high:.3f})")


if __name__ == "__main__":
    main()
