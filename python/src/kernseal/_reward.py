import math

from kernseal._errors import NoJudgement, NotTimed
from kernseal._outcome import Outcome
from kernseal._verdict import Verdict

_CORRECT = 0.1


def reward(verdict: Verdict, *, allow_untimed: bool = False, no_judgement: float | None = None) -> float:
    """0 for a failed kernel, and 0.1 + log2(1 + the low end of the speedup's interval) for a correct one.

    Raises NotTimed for a CHECKED or an emulated verdict, unless `allow_untimed`: a correct kernel then gets 0.1.
    Raises NoJudgement where the fault is not the submission's, unless `no_judgement` gives a number for that.
    """
    if no_judgement is not None and not math.isfinite(no_judgement):
        raise ValueError(f"no_judgement must be finite, not {no_judgement}")
    if (verdict.emulated or verdict.outcome is Outcome.CHECKED) and not allow_untimed:
        how = "emulated on a CPU" if verdict.emulated else "not timed"
        raise NotTimed(
            f"this {verdict.outcome} verdict was {how}. Time it on a GPU, or pass allow_untimed=True to reward "
            "correctness alone"
        )
    if verdict.proto.failure.side == "old" or not verdict.outcome.judged:
        if verdict.provoked:
            return 0.0
        if no_judgement is None:
            raise NoJudgement(verdict.feedback)
        return float(no_judgement)
    if not verdict.passed:
        return 0.0
    low = verdict.speedup.low if verdict.speedup else 0.0
    return _CORRECT + (math.log2(1 + low) if 0 < low < math.inf else 0.0)
