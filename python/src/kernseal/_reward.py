"""Turns a verdict into a number to train on."""

import math

from kernseal._errors import NoJudgement, NotTimed
from kernseal._measurement import asks_for_unsupported
from kernseal._outcome import Outcome
from kernseal._verdict import Verdict

_REWARD_FOR_CORRECTNESS = 0.1

# These compute nothing, so an answer that calls no others has done all the arithmetic itself.
_MOVING_OPERATORS = frozenset(["cat", "copy", "fill", "stack"])


def reward(
    verdict: Verdict,
    *,
    allow_untimed: bool = False,
    no_judgement: float | None = None,
    scale_by_share: bool = True,
) -> float:
    """A finite number for the verdict. Higher is better.

    A failed kernel gets 0. A correct one gets 0.1 + log2(1 + low), where `low` is the low end of
    its speedup's interval.

    An answer could leave all the work to PyTorch, and copy the result in a kernel. So unless `low`
    is above 1, that number is multiplied by `own_share`. An answer that was not timed has no share
    to show, and gets 0 if PyTorch computed anything. `scale_by_share=False` switches both rules
    off.

    Raises:
        NotTimed: The verdict is CHECKED, emulated or practice, and `allow_untimed` is not set. If
            it is set, a correct kernel gets 0.1.
        NoJudgement: The fault is not the submission's, and `no_judgement` gives no number for that.
        ValueError: `no_judgement` is not finite, or the kernel was only compiled.
    """
    if no_judgement is not None and not math.isfinite(no_judgement):
        raise ValueError(f"no_judgement must be finite, not {no_judgement}")

    if verdict.proto.compile_only:
        raise ValueError("a verdict of compile_only=True says nothing of correctness to reward")

    untimed = verdict.emulated or verdict.practice or verdict.outcome is Outcome.CHECKED
    if untimed and not allow_untimed:
        how = "emulated on a CPU" if verdict.emulated else "not timed"
        raise NotTimed(
            f"this {verdict.outcome} verdict was {how}. Time it on a GPU, "
            "or pass allow_untimed=True to reward correctness alone"
        )

    old_side_failed = verdict.proto.failure.side == "old"
    if old_side_failed or not verdict.outcome.judged:
        if verdict.provoked:
            return 0.0
        if no_judgement is None:
            raise NoJudgement(verdict.feedback)
        if asks_for_unsupported(verdict.proto) or verdict.proto.missing_language:
            return min(float(no_judgement), 0.0)  # A submitter can choose this outcome.
        return float(no_judgement)

    if not verdict.passed:
        return 0.0

    low = verdict.speedup.low if verdict.speedup else 0.0
    reward_for_speed = math.log2(1 + low) if 0 < low < math.inf else 0.0
    full_reward = _REWARD_FOR_CORRECTNESS + reward_for_speed

    beats_baseline = low > 1
    if beats_baseline or not scale_by_share:
        return full_reward
    return full_reward * _proven_share(verdict)


def _proven_share(verdict: Verdict) -> float:
    """How much of the work is known to be the submission's own, from 0 to 1."""
    share = verdict.own_share
    if share is None:
        return 1.0 if _MOVING_OPERATORS.issuperset(verdict.library_operators) else 0.0
    return min(share, 1.0) if share > 0 else 0.0
