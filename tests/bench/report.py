"""The table and the plot."""

import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean, median, stdev

from results import Record, Results

Rows = Iterator[tuple[str, str]]
BYTES_FOR_EACH_ELEMENT = {"vector_add": 12, "reduce_sum": 4, "softmax": 8}


def median_seconds(records: list[Record]) -> float:
    return float(median(record["seconds"] for record in records))


def speed(results: Results) -> Rows:
    for series in ("emulated, cold", "emulated, warm"):
        if records := results.of(series):
            yield f"Verdict, {series}", f"{median_seconds(records):.2f} s"
    for problem in ("vector_add", "softmax", "matmul_bf16"):
        if not (records := results.of(f"latency {problem}")):
            continue
        seconds = median_seconds(records)
        phases = (
            f"{name} {median(record['phases'].get(name, 0) for record in records):.0f}"
            for name in records[-1]["phases"]
        )
        yield f"New source to signed verdict, {problem}", f"{seconds:.2f} s (ms: {', '.join(phases)})"
        for peer in results.of(f"pygpubench {problem}"):
            yield (
                f"pygpubench, {problem}",
                f"{peer['seconds']:.1f} s, {peer['seconds'] / seconds:.0f} times as long",
            )
    if records := results.of("throughput"):
        # Time between two runs of the benchmark is left out.
        busy, until = 0.0, 0.0
        for start, end in sorted((record["start"], record["start"] + record["seconds"]) for record in records):
            busy, until = busy + max(end - max(start, until), 0), max(until, end)
        yield "Distinct submissions an hour, vector_add", f"{3600 * len(records) / busy:.0f}"
    for series in ("heavy headers, cold", "heavy headers"):
        if records := results.of(series):
            yield (
                f"Compiling with {series}",
                f"{median(record['phases']['compiling'] for record in records) / 1000:.2f} s",
            )


def self_pairs(results: Results) -> dict[str, list[tuple[float, float]]]:
    pairs = defaultdict(list)
    for record in results.verdicts("self"):
        for case in record["cases"]:
            pairs[f"{record['problem']} {case['name']}"].append((case["baseline_us"], case["submission_us"]))
    return pairs


def peer_pairs(results: Results) -> dict[str, list[tuple[float, float]]]:
    return {kernel: pairs for record in results.of("do_bench") for kernel, pairs in record["pairs"].items()}


def percents(pairs: list[tuple[float, float]]) -> list[float]:
    return [100 * (first / second - 1) for first, second in pairs]


def rms(values: list[float]) -> float:
    return math.sqrt(fmean(value**2 for value in values))


def differing(records: list[Record]) -> int:
    return sum(record["comparison"] in ("FASTER", "SLOWER") for record in records)


def resolution(results: Results) -> Rows:
    for kernel, pairs in self_pairs(results).items():
        time = fmean(first for first, _ in pairs)
        near = sum(abs(first - second) <= (0.003 * time if time >= 50 else 0.15) for first, second in pairs)
        band = "0.3%" if time >= 50 else "0.15 µs"
        text = f"{near} of {len(pairs)} within {band}; RMS error {rms(percents(pairs)):.2f}%"
        if peer := peer_pairs(results).get(kernel):
            text += f", do_bench {rms(percents(peer)):.2f}%"
        yield f"Against itself, {kernel} ({time:.0f} µs)", text
    if records := results.verdicts("self"):
        yield "Against itself, called faster or slower", f"{differing(records)} of {len(records)}"
        cases = [case for record in records for case in record["cases"]]
        yield "Against itself, single cases called faster or slower", f"{differing(cases)} of {len(cases)}"
    if cases := [record["cases"][-1] for record in results.of("scratch") if record["cases"]]:
        error = rms(percents([(case["baseline_us"], case["submission_us"]) for case in cases]))
        yield (
            f"Against itself, softmax through scratch ({cases[0]['baseline_us']:.0f} µs)",
            f"called faster or slower in {differing(cases)} of {len(cases)}; RMS error {error:.2f}%",
        )
    if cases := [record["cases"][-1] for record in results.of("planted") if record["cases"]]:
        found = sum(case["comparison"] == "SLOWER" for case in cases)
        size = fmean(percents([(case["submission_us"], case["baseline_us"]) for case in cases]))
        yield (
            f"A planted 1% on {cases[0]['baseline_us']:.0f} µs",
            f"found in {found} of {len(results.of('planted'))}; read as {size:.2f}%",
        )
    if bounds := [
        (case["submission_us"], case["forgery_bound_us"]) for record in results.verdicts() for case in record["cases"]
    ]:
        worst = max(bounds, key=lambda pair: pair[1] / max(8, 0.02 * pair[0]))
        yield "Stated bound on a forged stamp, at its worst against 8 µs or 2%", f"{worst[1]:.1f} µs of {worst[0]:.0f}"


def chance_of_rejection(shares: list[float]) -> float:
    """The chance that an evaluation's worst error is over 1, by a Gumbel distribution fitted to the shares."""
    spread = stdev(shares) * math.sqrt(6) / math.pi if len(shares) > 1 else 0
    return -math.expm1(-math.exp((fmean(shares) - 0.5772 * spread - 1) / spread)) if spread > 0 else 0


def soundness(results: Results) -> Rows:
    if records := results.verdicts():
        others = [
            f"{record['series']}: {record['outcome']} {record['message']}"
            for record in records
            if record["outcome"] != "SCORED"
        ]
        yield "Honest evaluations that were not SCORED", "; ".join([f"{len(others)} of {len(records)}", *others[:5]])
    shares = defaultdict(list)
    for record in results.of("solutions"):
        shares[record["file"]].append(record["error_share"])
    if shares:
        worst = max(shares, key=lambda file: max(shares[file]))
        likeliest = max(shares, key=lambda file: chance_of_rejection(shares[file]))
        count = sum(map(len, shares.values()))
        yield (
            f"Worst error of {len(shares)} solutions in {count} evaluations",
            f"{max(shares[worst]):.2f} of what is allowed ({worst})",
        )
        yield (
            "Highest fitted chance of a false rejection",
            f"{chance_of_rejection(shares[likeliest]):.0e} ({likeliest})",
        )
    for problem, size in BYTES_FOR_EACH_ELEMENT.items():
        cases = [
            record["cases"][-1]
            for record in results.of("solutions")
            if record["problem"] == problem and record["cases"]
        ]
        if cases:
            rate = (
                size * math.prod(cases[0]["dimensions"].values()) / median(case["baseline_us"] for case in cases) / 1000
            )
            copy = results.of("machine")[-1]["figures"]["copy_gb_s"]
            yield f"Baseline of {problem}, largest case", f"{rate:.0f} GB/s, {rate / copy:.0%} of a copy's {copy:.0f}"
    for record in results.of("resources"):
        text = (
            "{host_mib} MiB of host and {gpu_mib} MiB of GPU memory, {descriptors} descriptors, {processes} processes"
        )
        yield f"Held after {record['evaluations']} evaluations", text.format(**record)


def table(results: Results) -> str:
    rows = [("Measure", "Result"), ("---", "---"), *speed(results), *resolution(results), *soundness(results)]
    return "\n".join(f"| {name} | {value} |" for name, value in rows)


def plot(results: Results, path: Path) -> None:
    from matplotlib.figure import Figure

    own, peer = self_pairs(results), peer_pairs(results)
    figure = Figure(figsize=(8, 3.6), layout="constrained")
    axes = figure.subplots()
    for label, pairs, offset, colour in (
        ("kernseal", own, -0.14, "#1565c0"),
        ("Triton do_bench", peer, 0.14, "#d84315"),
    ):
        points = [(value, row + offset) for row, kernel in enumerate(own) for value in percents(pairs.get(kernel, []))]
        axes.scatter([x for x, _ in points], [y for _, y in points], s=12, alpha=0.5, color=colour, label=label)
    axes.axvspan(-0.3, 0.3, color="0.92", zorder=0, label="within 0.3%")
    axes.set_yticks(range(len(own)), [f"{kernel}, {pairs[0][0]:.0f} µs" for kernel, pairs in own.items()])
    axes.invert_yaxis()
    axes.set_xlabel("Measured speedup of a kernel over itself, %")
    axes.legend(frameon=False)
    figure.savefig(path, dpi=130)
