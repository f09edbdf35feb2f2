import math
import re
import sys

import tile_search
from common import run
from stand_ins import failed, scored, text_of


def search(server):
    return run(sys.executable, tile_search.__file__, "--server", server.address, check=False)


def tiles_of(submission):
    return tuple(map(int, re.search(r"matmul<(\d+), (\d+), (\d+)>", text_of(submission)).groups()))


def test_search_climbs_to_the_peak(gpu):
    def measure(submission):
        tiles = tiles_of(submission)
        distance = sum(abs(math.log2(size / best)) for size, best in zip(tiles, (128, 64, 8), strict=True))
        return failed("COMPILE_ERROR") if tiles[2] == 32 else scored(0.9 - 0.1 * distance)

    gpu.measure = measure
    assert "best: Tiles(tile_m=128, tile_n=64, tile_k=8), speedup 0.900" in search(gpu.server).stdout
    tried = list(map(tiles_of, gpu.submissions))
    assert len(set(tried)) == len(tried) < 40


def test_search_does_not_follow_noise(gpu):
    gpu.measure = lambda submission: scored(1 + sum(tiles_of(submission)) / 10_000)
    assert "best: Tiles(tile_m=16, tile_n=16, tile_k=16)" in search(gpu.server).stdout


def test_search_says_that_it_needs_a_gpu(server):
    done = search(server)
    assert done.returncode == 1
    assert "needs a working server with a GPU" in done.stderr
    assert "Traceback" not in done.stderr


def test_kernel_is_right(client):
    verdict = client.evaluate("matmul_f32", tile_search.Tiles(64, 32, 8).source())
    assert verdict.passed, verdict.feedback
