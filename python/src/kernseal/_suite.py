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


class Suite:
    """The figures of many problems, from at most one verdict for each.

    `problems` are by default those of the verdicts. Any that has no verdict counts as unsolved.
    Raises ValueError if there is no problem, or if the verdicts repeat a problem, name one outside
    `problems`, include a comparison, or passed on several GPU models.

    Attributes:
        verdicts: The verdict of each problem, or None, in the order of the names.
        device: The GPU model, or None if nothing passed.
        timed: Whether no verdict was emulated or only checked.
        unjudged: The problems that got no judgement. They count as unsolved, so with any of these
            the figures are lower bounds.
    """

    def __init__(self, verdicts: Iterable[Verdict], problems: Iterable[str] | None = None) -> None:
        verdicts = list(verdicts)
        by_problem = {verdict.problem: verdict for verdict in verdicts}
        names = set(by_problem if problems is None else problems)
        _check_verdicts(verdicts, names)

        self.verdicts = {name: by_problem.get(name) for name in sorted(names)}
        self.device = _only_device(verdicts)
        self.timed = not any(_is_untimed(verdict) for verdict in verdicts)
        self.unjudged = sorted(verdict.problem for verdict in verdicts if _is_unjudged(verdict))

    def fast_p(self, p: float, *, sure: bool = False) -> float:
        """The share of the problems solved with a speedup above `p`. For 0, the share solved.

        With `sure`, the low end of the speedup's interval must be above `p`. Raises ValueError if
        `p` is negative or not finite, and NotTimed if it is above 0 and the suite is not timed.
        """
        check_threshold(p)
        passed = [verdict for verdict in self.verdicts.values() if verdict and verdict.passed]
        if p == 0:
            return len(passed) / len(self.verdicts)

        self._require_times()
        intervals = [verdict.speedup for verdict in passed if verdict.speedup]
        speedups = [interval.low if sure else interval.value for interval in intervals]

        fast_count = sum(speedup > p for speedup in speedups)
        return fast_count / len(self.verdicts)

    def speed_of_light_score(self) -> float:
        """The mean of the problems' scores. Raises NotTimed if the suite is not timed.

        A problem scores 0 if unsolved, 0.5 at the baseline's time, and 1 at the speed of light.
        """
        self._require_times()
        return fmean(_problem_score(verdict) for verdict in self.verdicts.values())

    def json(self, thresholds: Iterable[float] = THRESHOLDS) -> str:
        """One JSON object, with fast_p at each threshold and with each problem's receipt.

        A suite that is not timed has only fast_p(0). A wrong threshold raises ValueError.
        """
        shares = []
        for p in self._usable_thresholds(thresholds):
            shares.append({"p": p, "share": self.fast_p(p), "sure": self.fast_p(p, sure=True)})

        result = {
            "version": 1,
            "device": self.device,
            "timed": self.timed,
            "unjudged": self.unjudged,
            "fast_p": shares,
            "speed_of_light_score": self.speed_of_light_score() if self.timed else None,
            "problems": [self._json_entry(name) for name in self.verdicts],
        }
        return json.dumps(result, indent=2)

    def table(self, thresholds: Iterable[float] = THRESHOLDS) -> str:
        """The figures of json() as text in columns, without the receipts."""
        sections = [
            _align_columns(self._problem_rows()),
            _align_columns(self._share_rows(thresholds)),
            "\n".join(self._notes()),
        ]
        return "\n\n".join(sections)

    def __str__(self) -> str:
        return self.table()

    def _json_entry(self, name: str) -> dict[str, object]:
        verdict = self.verdicts[name]
        digest = verdict.proto.problem_digest if verdict else None
        speedup = verdict.speedup if verdict else None
        receipt = verdict.receipt if verdict else None

        return {
            "problem": name,
            "outcome": _outcome_name(verdict),
            "problem_digest": digest or None,
            "speedup": speedup._asdict() if speedup else None,
            "own_share": verdict.own_share if verdict else None,
            "library_operators": verdict.library_operators if verdict else [],
            "speed_of_light_score": _problem_score(verdict) if self.timed else None,
            "receipt": json.loads(receipt) if receipt else None,
        }

    def _problem_rows(self) -> list[list[str]]:
        verdicts = [verdict for verdict in self.verdicts.values() if verdict]
        uses_libraries = any(verdict.library_operators for verdict in verdicts)

        header = ["problem", "outcome"]
        if self.timed:
            header += ["speedup", "score"]
        if self.timed and uses_libraries:
            header.append("own share")
        if uses_libraries:
            header.append("left to PyTorch")

        rows = [header]
        for name, verdict in self.verdicts.items():
            row = [name, _outcome_name(verdict)]
            if self.timed:
                row += [_format_speedup(verdict), f"{_problem_score(verdict):.3f}"]
            if self.timed and uses_libraries:
                row.append(_format_own_share(verdict))
            if uses_libraries:
                row.append(", ".join(verdict.library_operators) if verdict else "")
            rows.append(row)
        return rows

    def _share_rows(self, thresholds: Iterable[float]) -> list[list[str]]:
        header = ["p"]
        shares = ["fast_p"]
        sure_shares = ["beyond noise"]
        for p in self._usable_thresholds(thresholds):
            header.append(f"{p:g}")
            shares.append(f"{self.fast_p(p):.1%}")
            sure_shares.append(f"{self.fast_p(p, sure=True):.1%}")

        if not self.timed:
            return [header, shares]
        return [header, shares, sure_shares]

    def _notes(self) -> list[str]:
        if self.timed:
            on_device = f" on {self.device}" if self.device else ""
            notes = [f"speed-of-light score: {self.speed_of_light_score():.3f}{on_device}"]
        else:
            notes = ["not every verdict was timed, so there is only the share that is correct"]

        if self.unjudged:
            names = ", ".join(self.unjudged)
            notes.append(f"these are lower bounds: there is no judgement of {names}")
        return notes

    def _usable_thresholds(self, thresholds: Iterable[float]) -> list[float]:
        checked = {check_threshold(p) for p in thresholds}
        return sorted(checked) if self.timed else [0.0]

    def _require_times(self) -> None:
        if not self.timed:
            raise NotTimed(
                "not every verdict of this suite was timed on a GPU, so it has only fast_p(0)"
            )


def check_threshold(p: float) -> float:
    """Returns `p`, or raises ValueError if fast_p cannot take it."""
    if not 0 <= p < math.inf:
        raise ValueError(f"p must be a finite speedup of 0 or more, not {p}")
    return p


def _check_verdicts(verdicts: Sequence[Verdict], problems: set[str]) -> None:
    counts = Counter(verdict.problem for verdict in verdicts)

    repeated = sorted(name for name, count in counts.items() if count > 1)
    if repeated:
        names = ", ".join(repeated)
        raise ValueError(f"a suite takes one verdict for each problem, and has more for {names}")

    unexpected = sorted(set(counts) - problems)
    if unexpected:
        names = ", ".join(unexpected)
        raise ValueError(f"these are not among the suite's problems: {names}")

    if not problems:
        raise ValueError("a suite needs a problem")

    if any(verdict.proto.compared for verdict in verdicts):
        raise ValueError(
            "a suite is measured against the problems' baselines, so it takes no comparison"
        )


def _only_device(verdicts: Sequence[Verdict]) -> str | None:
    devices = sorted({verdict.proto.device.name for verdict in verdicts if verdict.passed})
    if len(devices) > 1:
        names = " and ".join(devices)
        raise ValueError(f"a suite is of one GPU model, and these verdicts are of {names}")

    return devices[0] if devices else None


def _is_untimed(verdict: Verdict) -> bool:
    return verdict.emulated or verdict.outcome is Outcome.CHECKED


def _is_unjudged(verdict: Verdict) -> bool:
    return not verdict.outcome.judged and not verdict.provoked


def _problem_score(verdict: Verdict | None) -> float:
    if verdict is None or verdict.outcome is not Outcome.SCORED:
        return 0.0

    # A verdict from a single card lists no cards, and is that card's own.
    cards = verdict.proto.cards or [verdict.proto]

    scores = []
    for card in cards:
        scores += [_case_score(case.timing) for case in card.cases if case.scored]
    return fmean(scores)


def _case_score(timing: verdict_pb2.Timing) -> float:
    floor = timing.speed_of_light.time_us
    submission_gap = timing.submission.mean_us - floor
    baseline_gap = max(timing.baseline.mean_us - floor, 0.0)

    if submission_gap > 0:
        return baseline_gap / (baseline_gap + submission_gap)
    return 1.0


def _outcome_name(verdict: Verdict | None) -> str:
    return str(verdict.outcome) if verdict else "MISSING"


def _format_speedup(verdict: Verdict | None) -> str:
    speedup = verdict.speedup if verdict else None
    if speedup is None:
        return ""
    return f"{speedup.value:.3f} ({speedup.low:.3f} to {speedup.high:.3f})"


def _format_own_share(verdict: Verdict | None) -> str:
    share = verdict.own_share if verdict else None
    return "" if share is None else f"{share:.0%}"


def _align_columns(rows: Sequence[Sequence[str]]) -> str:
    columns = zip(*rows, strict=True)
    widths = [max(map(len, column)) for column in columns]

    lines = []
    for row in rows:
        cells = [cell.ljust(width) for cell, width in zip(row, widths, strict=True)]
        lines.append("  ".join(cells).rstrip())
    return "\n".join(lines)
