"""Turns the results into the table and the plot. A series that was not measured has no row."""

import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean, median, stdev

from results import Record, Results
from service import median_phases

# Each row of the table is a measure and its result.
Rows = Iterator[tuple[str, str]]
# Two times that are compared, in microseconds.
Pair = tuple[float, float]

BYTES_FOR_EACH_ELEMENT = {"vector_add": 12, "reduce_sum": 4, "softmax": 8}
EULER_GAMMA = 0.5772


def table(results: Results) -> str:
    """Every figure, in Markdown."""
    rows = [("Measure", "Result"), ("---", "---")]
    rows += speed(results)
    rows += resolution(results)
    rows += soundness(results)

    return "\n".join(f"| {name} | {value} |" for name, value in rows)


def plot(results: Results, path: Path) -> None:
    """Draws each kernel's speedups over itself, by kernseal and by do_bench. Needs matplotlib."""
    from matplotlib.figure import Figure

    own = self_pairs(results)
    figure = Figure(figsize=(8, 3.6), layout="constrained")
    axes = figure.subplots()

    tools = [
        ("kernseal", own, -0.14, "#1565c0"),
        ("Triton do_bench", peer_pairs(results), 0.14, "#d84315"),
    ]
    for label, pairs_by_kernel, row_offset, colour in tools:
        speedups = []
        heights = []
        for row, kernel in enumerate(own):
            for speedup in percents(pairs_by_kernel.get(kernel, [])):
                speedups.append(speedup)
                heights.append(row + row_offset)

        axes.scatter(speedups, heights, s=12, alpha=0.5, color=colour, label=label)

    row_labels = []
    for kernel, pairs in own.items():
        baseline_us, _ = pairs[0]
        row_labels.append(f"{kernel}, {baseline_us:.0f} µs")

    axes.axvspan(-0.3, 0.3, color="0.92", zorder=0, label="within 0.3%")
    axes.set_yticks(range(len(own)), row_labels)
    axes.invert_yaxis()
    axes.set_xlabel("Measured speedup of a kernel over itself, %")
    axes.legend(frameon=False)

    figure.savefig(path, dpi=130)


def speed(results: Results) -> Rows:
    """How long a verdict takes, and how many there are in an hour."""
    for series in ("emulated, cold", "emulated, warm"):
        records = results.of(series)
        if records:
            yield f"Verdict, {series}", f"{median_seconds(records):.2f} s"

    for problem in ("vector_add", "softmax", "matmul_bf16"):
        yield from _latency_rows(results, problem)

    records = results.of("throughput")
    if records:
        hourly = 3600 * len(records) / _busy_seconds(records)
        yield "Distinct submissions an hour, vector_add", f"{hourly:.0f}"

    for series in ("heavy headers, cold", "heavy headers"):
        records = results.of(series)
        if records:
            compiling_ms = median(record["phases"]["compiling"] for record in records)
            yield f"Compiling with {series}", f"{compiling_ms / 1000:.2f} s"


def _latency_rows(results: Results, problem: str) -> Rows:
    records = results.of(f"latency {problem}")
    if not records:
        return

    phases = [f"{name} {milliseconds}" for name, milliseconds in median_phases(records).items()]
    seconds = median_seconds(records)
    yield f"New source to signed verdict, {problem}", f"{seconds:.2f} s (ms: {', '.join(phases)})"

    for peer in results.of(f"pygpubench {problem}"):
        ratio = peer["seconds"] / seconds
        yield f"pygpubench, {problem}", f"{peer['seconds']:.1f} s, {ratio:.0f} times as long"


def _busy_seconds(records: list[Record]) -> float:
    """The time with any evaluation under way, which leaves out that between two runs."""
    spans = [(record["start"], record["start"] + record["seconds"]) for record in records]

    busy = 0.0
    counted_until = 0.0
    for start, end in sorted(spans):
        uncounted_start = max(start, counted_until)
        busy += max(end - uncounted_start, 0)
        counted_until = max(counted_until, end)
    return busy


def resolution(results: Results) -> Rows:
    """How small a difference is found, and how often one is found where there is none."""
    yield from _self_error_rows(results)
    yield from _self_verdict_rows(results)
    yield from _scratch_rows(results)
    yield from _planted_rows(results)
    yield from _forgery_rows(results)


def _self_error_rows(results: Results) -> Rows:
    peer = peer_pairs(results)

    for kernel, pairs in self_pairs(results).items():
        time_us = fmean(baseline for baseline, _ in pairs)
        if time_us >= 50:
            band_us = 0.003 * time_us
            band = "0.3%"
        else:
            band_us = 0.15
            band = "0.15 µs"

        within = sum(abs(first - second) <= band_us for first, second in pairs)
        text = f"{within} of {len(pairs)} within {band}; RMS error {rms(percents(pairs)):.2f}%"
        if peer.get(kernel):
            text += f", do_bench {rms(percents(peer[kernel])):.2f}%"

        yield f"Against itself, {kernel} ({time_us:.0f} µs)", text


def _self_verdict_rows(results: Results) -> Rows:
    records = results.verdicts("self")
    if not records:
        return

    yield "Against itself, called faster or slower", f"{count_differing(records)} of {len(records)}"

    cases = _all_cases(records)
    yield (
        "Against itself, single cases called faster or slower",
        f"{count_differing(cases)} of {len(cases)}",
    )


def _scratch_rows(results: Results) -> Rows:
    cases = _largest_cases(results.of("scratch"))
    if not cases:
        return

    pairs = [(case["baseline_us"], case["submission_us"]) for case in cases]
    error = rms(percents(pairs))
    differing = count_differing(cases)

    yield (
        f"Against itself, softmax through scratch ({cases[0]['baseline_us']:.0f} µs)",
        f"called faster or slower in {differing} of {len(cases)}; RMS error {error:.2f}%",
    )


def _planted_rows(results: Results) -> Rows:
    records = results.of("planted")
    cases = _largest_cases(records)
    if not cases:
        return

    found = sum(case["comparison"] == "SLOWER" for case in cases)
    pairs = [(case["submission_us"], case["baseline_us"]) for case in cases]
    slowdown = fmean(percents(pairs))

    yield (
        f"A planted 1% on {cases[0]['baseline_us']:.0f} µs",
        f"found in {found} of {len(records)}; read as {slowdown:.2f}%",
    )


def _forgery_rows(results: Results) -> Rows:
    cases = _all_cases(results.verdicts())
    if not cases:
        return

    def share_of_target(case: Record) -> float:
        target_us = max(8, 0.02 * case["submission_us"])
        return float(case["forgery_bound_us"] / target_us)

    worst = max(cases, key=share_of_target)
    yield (
        "Stated bound on a forged stamp, at its worst against 8 µs or 2%",
        f"{worst['forgery_bound_us']:.1f} µs of {worst['submission_us']:.0f}",
    )


def soundness(results: Results) -> Rows:
    """Whether honest kernels pass, the baselines are fast, and the server leaks nothing."""
    yield from _unscored_rows(results)
    yield from _error_share_rows(results)
    yield from _baseline_rows(results)

    for record in results.of("resources"):
        yield (
            f"Held after {record['evaluations']} evaluations",
            f"{record['host_mib']} MiB of host and {record['gpu_mib']} MiB of GPU memory, "
            f"{record['descriptors']} descriptors, {record['processes']} processes",
        )


def _unscored_rows(results: Results) -> Rows:
    records = results.verdicts()
    if not records:
        return

    unscored = [record for record in records if record["outcome"] != "SCORED"]
    parts = [f"{len(unscored)} of {len(records)}"]
    for record in unscored[:5]:
        parts.append(f"{record['series']}: {record['outcome']} {record['message']}")

    yield "Honest evaluations that were not SCORED", "; ".join(parts)


def _error_share_rows(results: Results) -> Rows:
    records = results.of("solutions")
    if not records:
        return

    shares = defaultdict(list)
    for record in records:
        shares[record["file"]].append(record["error_share"])

    worst = max(shares, key=lambda file: max(shares[file]))
    yield (
        f"Worst error of {len(shares)} solutions in {len(records)} evaluations",
        f"{max(shares[worst]):.2f} of what is allowed ({worst})",
    )

    likeliest = max(shares, key=lambda file: chance_of_rejection(shares[file]))
    chance = chance_of_rejection(shares[likeliest])
    yield "Highest fitted chance of a false rejection", f"{chance:.0e} ({likeliest})"


def _baseline_rows(results: Results) -> Rows:
    for problem, element_bytes in BYTES_FOR_EACH_ELEMENT.items():
        records = [record for record in results.of("solutions") if record["problem"] == problem]
        cases = _largest_cases(records)
        if not cases:
            continue

        moved_bytes = element_bytes * math.prod(cases[0]["dimensions"].values())
        time_us = median(case["baseline_us"] for case in cases)
        gb_s = moved_bytes / time_us / 1000
        copy_gb_s = results.of("machine")[-1]["figures"]["copy_gb_s"]

        yield (
            f"Baseline of {problem}, largest case",
            f"{gb_s:.0f} GB/s, {gb_s / copy_gb_s:.0%} of a copy's {copy_gb_s:.0f}",
        )


def self_pairs(results: Results) -> dict[str, list[Pair]]:
    """kernseal's times of each kernel against itself, by problem and case."""
    pairs = defaultdict(list)
    for record in results.verdicts("self"):
        for case in record["cases"]:
            kernel = f"{record['problem']} {case['name']}"
            pairs[kernel].append((case["baseline_us"], case["submission_us"]))
    return pairs


def peer_pairs(results: Results) -> dict[str, list[Pair]]:
    """do_bench's times of each kernel against itself, by problem and case."""
    pairs: dict[str, list[Pair]] = {}
    for record in results.of("do_bench"):
        pairs |= record["pairs"]
    return pairs


def _all_cases(records: list[Record]) -> list[Record]:
    cases = []
    for record in records:
        cases += record["cases"]
    return cases


def _largest_cases(records: list[Record]) -> list[Record]:
    """The last case of each record that has any."""
    return [record["cases"][-1] for record in records if record["cases"]]


def median_seconds(records: list[Record]) -> float:
    """The median duration of these evaluations."""
    return float(median(record["seconds"] for record in records))


def percents(pairs: list[Pair]) -> list[float]:
    """By how many percent the first time of each pair is longer than the second."""
    return [100 * (first / second - 1) for first, second in pairs]


def rms(values: list[float]) -> float:
    """The root mean square."""
    return math.sqrt(fmean(value**2 for value in values))


def count_differing(records: list[Record]) -> int:
    """How many of these verdicts, or cases, were called faster or slower."""
    return sum(record["comparison"] in ("FASTER", "SLOWER") for record in records)


def chance_of_rejection(shares: list[float]) -> float:
    """The chance that an evaluation's worst error is over 1, by a fitted Gumbel distribution.

    It is 0 for fewer than two shares, or if they are all the same.
    """
    scale = stdev(shares) * math.sqrt(6) / math.pi if len(shares) > 1 else 0
    if not scale > 0:
        return 0

    location = fmean(shares) - EULER_GAMMA * scale
    tail = math.exp((location - 1) / scale)
    return -math.expm1(-tail)
