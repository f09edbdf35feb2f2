"""Prints how long the confined front end takes to start, and to answer for each sample."""

import statistics
import time

from triton_harness import Child, check_launches, confined_command, problem_scopes, sample_request

REPEATS = 3

# Each problem's own cases, and two like those that are drawn.
VECTOR_ADD = problem_scopes("vector_add", [{"n": 70001}, {"n": 523264}])
SOFTMAX = problem_scopes("softmax", [{"rows": 201, "cols": 3001}, {"rows": 77, "cols": 1744}])
MATMUL = problem_scopes(
    "matmul_bf16", [{"m": 512, "n": 768, "k": 1280}, {"m": 1024, "n": 256, "k": 2048}]
)

SAMPLES = {
    "vector_add": VECTOR_ADD,
    "softmax": SOFTMAX,
    "matmul_bf16": MATMUL,
    "matmul_bf16_descriptors": MATMUL,
}


def measure(name, scopes):
    """The seconds to start, the seconds to answer, and the number of variants."""
    began = time.perf_counter()
    with Child(confined_command("landlock")) as child:
        child.receive()
        child.receive()
        ready = time.perf_counter()

        reply = child.ask(sample_request(name, scopes))
        answered = time.perf_counter()

    variants = len(check_launches(reply)["compiled"])
    return ready - began, answered - ready, variants


def main():
    for name, scopes in SAMPLES.items():
        runs = [measure(name, scopes) for _ in range(REPEATS)]
        start, answer, variants = map(statistics.median, zip(*runs, strict=True))

        times = f"start {start:.2f} s, answer {answer:.2f} s"
        print(f"{name}: {len(scopes)} cases, {variants} variants; {times}")


if __name__ == "__main__":
    main()
