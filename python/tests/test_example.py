"""The search of examples/tile_search.py."""

import math
import re
import sys

import tile_search
from common import run
from stand_ins import failed, scored, text_of


def run_search(server):
    return run(sys.executable, tile_search.__file__, "--server", server.address, check=False)


def tiles_of(submission):
    launch = re.search(r"matmul<(\d+), (\d+), (\d+)>", text_of(submission))
    return tile_search.Tiles(*map(int, launch.groups()))


def test_search_climbs_to_the_peak(gpu):
    peak = (128, 64, 8)

    def measure(submission):
        tiles = tiles_of(submission)
        if tiles.tile_k == 32:
            return failed("COMPILE_ERROR")

        doublings = [math.log2(size / best) for size, best in zip(tiles, peak, strict=True)]
        distance = sum(map(abs, doublings))
        return scored(0.9 - 0.1 * distance)

    gpu.measure = measure

    done = run_search(gpu.server)

    assert "best: Tiles(tile_m=128, tile_n=64, tile_k=8), speedup 0.900" in done.stdout
    tried = [tiles_of(submission) for submission in gpu.submissions]
    assert len(set(tried)) == len(tried)
    assert len(tried) < 40


def test_search_does_not_follow_noise(gpu):
    def measure(submission):
        tiny_gain = sum(tiles_of(submission)) / 10_000
        return scored(1 + tiny_gain)

    gpu.measure = measure

    done = run_search(gpu.server)

    assert "best: Tiles(tile_m=16, tile_n=16, tile_k=16)" in done.stdout


def test_search_says_that_it_needs_a_gpu(server):
    done = run_search(server)

    assert done.returncode == 1
    assert "needs a working server with a GPU" in done.stderr
    assert "Traceback" not in done.stderr


def test_kernel_is_right(client):
    source = tile_search.Tiles(64, 32, 8).source()

    verdict = client.evaluate("matmul_f32", source)

    assert verdict.passed, verdict.feedback
