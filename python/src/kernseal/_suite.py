"""One result over many problems: KernelBench's fast_p, and SOL-ExecBench's speed-of-light score."""

import json
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import fmean

from kernseal._errors import NotTimed
from kernseal._outcome import Outcome
from kernseal._verdict import Verdict
from kernseal.v1 import verdict_pb2

THRESHOLDS = (0.0, 0.5, 0.8, 1.0, 1.5, 2.0)
_MISSING = "MISSING"


def _case_score(timing: verdict_pb2.Timing) -> float:
    floor = timing.speed_of_light.time_us
    gap, baseline_gap = timing.submission.mean_us - floor, max(timing.baseline.mean_us - floor, 0.0)
    return baseline_gap / (baseline_gap + gap) if gap > 0 else 1.0


def _score(verdict: Verdict | None) -> float:
    if verdict is None or verdict.outcome is not Outcome.SCORED:
        return 0.0
    cards = verdict.proto.cards or [verdict.proto]
    return fmean(_case_score(case.timing) for card in cards for case in card.cases if case.scored)


def _columns(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def check_threshold(p: float) -> float:
    if not 0 <= p < math.inf:
        raise ValueError(f"p must be a finite speedup of 0 or more, not {p}")
    return p


class Suite:
    """At most one verdict for each problem. Any of `problems` that has none counts as unsolved."""

    def __init__(self, verdicts: Iterable[Verdict], problems: Iterable[str] | None = None) -> None:
        verdicts = list(verdicts)
        counts = Counter(verdict.problem for verdict in verdicts)
        names = set(counts if problems is None else problems)
        if repeated := sorted(name for name, count in counts.items() if count > 1):
            raise ValueError(f"a suite takes one verdict for each problem, and has more for {', '.join(repeated)}")
        if strangers := sorted(set(counts) - names):
            raise ValueError(f"these are not among the suite's problems: {', '.join(strangers)}")
        if not names:
            raise ValueError("a suite needs a problem")
        if any(verdict.proto.compared for verdict in verdicts):
            raise ValueError("a suite is measured against the problems' baselines, so it takes no comparison")
        devices = sorted({verdict.proto.device.name for verdict in verdicts if verdict.passed})
        if len(devices) > 1:
            raise ValueError(f"a suite is of one GPU model, and these verdicts are of {' and '.join(devices)}")
        found = {verdict.problem: verdict for verdict in verdicts}
        self.verdicts = {name: found.get(name) for name in sorted(names)}
        self.device = devices[0] if devices else None
        self.timed = not any(verdict.emulated or verdict.outcome is Outcome.CHECKED for verdict in verdicts)
        # They count as unsolved, so with any of these the figures are lower bounds.
        self.unjudged = sorted(v.problem for v in verdicts if not v.outcome.judged and not v.provoked)

    def fast_p(self, p: float, *, sure: bool = False) -> float:
        """The share of the problems solved with a speedup above p: with `sure`, by the low end of its interval."""
        passed = [verdict for verdict in self.verdicts.values() if verdict and verdict.passed]
        if check_threshold(p) == 0:
            return len(passed) / len(self.verdicts)
        self._need_times()
        speedups = [verdict.speedup for verdict in passed if verdict.speedup]
        return sum((speedup.low if sure else speedup.value) > p for speedup in speedups) / len(self.verdicts)

    def speed_of_light_score(self) -> float:
        """The mean over the problems of: 0 if unsolved, 0.5 at the baseline's time, and 1 at the speed of light."""
        self._need_times()
        return fmean(map(_score, self.verdicts.values()))

    def json(self, thresholds: Iterable[float] = THRESHOLDS) -> str:
        def entry(name: str, verdict: Verdict | None) -> dict[str, object]:
            return {
                "problem": name,
                "outcome": str(verdict.outcome) if verdict else _MISSING,
                "problem_digest": verdict and verdict.proto.problem_digest or None,
                "speedup": verdict.speedup._asdict() if verdict and verdict.speedup else None,
                "speed_of_light_score": _score(verdict) if self.timed else None,
                "receipt": json.loads(verdict.receipt) if verdict and verdict.receipt else None,
            }

        result = {
            "version": 1,
            "device": self.device,
            "timed": self.timed,
            "unjudged": self.unjudged,
            "fast_p": [
                {"p": p, "share": self.fast_p(p), "sure": self.fast_p(p, sure=True)} for p in self._usable(thresholds)
            ],
            "speed_of_light_score": self.speed_of_light_score() if self.timed else None,
            "problems": [entry(name, verdict) for name, verdict in self.verdicts.items()],
        }
        return json.dumps(result, indent=2)

    def table(self, thresholds: Iterable[float] = THRESHOLDS) -> str:
        rows = [["problem", "outcome", "speedup", "score"]]
        for name, verdict in self.verdicts.items():
            speedup = verdict.speedup if verdict else None
            interval = "{:.3f} ({:.3f} to {:.3f})".format(*speedup) if speedup else ""
            rows.append([name, str(verdict.outcome) if verdict else _MISSING, interval, f"{_score(verdict):.3f}"])
        usable = self._usable(thresholds)
        shares = [["p", *(f"{p:g}" for p in usable)], ["fast_p", *(f"{self.fast_p(p):.1%}" for p in usable)]]
        if self.timed:
            shares.append(["beyond noise", *(f"{self.fast_p(p, sure=True):.1%}" for p in usable)])
            score = f"{self.speed_of_light_score():.3f}"
            notes = [f"speed-of-light score: {score}" + (f" on {self.device}" if self.device else "")]
        else:
            rows = [row[:2] for row in rows]
            notes = ["not every verdict was timed, so there is only the share that is correct"]
        if self.unjudged:
            notes.append(f"these are lower bounds: there is no judgement of {', '.join(self.unjudged)}")
        return "\n\n".join([_columns(rows), _columns(shares), "\n".join(notes)])

    def __str__(self) -> str:
        return self.table()

    def _usable(self, thresholds: Iterable[float]) -> list[float]:
        checked = sorted(set(map(check_threshold, thresholds)))
        return checked if self.timed else [0.0]

    def _need_times(self) -> None:
        if not self.timed:
            raise NotTimed("not every verdict of this suite was timed on a GPU, so it has only fast_p(0)")
