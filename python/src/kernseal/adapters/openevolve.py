"""OpenEvolve's evaluation file is `evaluate = evaluator("softmax")`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from openevolve.evaluation_result import EvaluationResult
from typing_extensions import Unpack

from kernseal import Settings
from kernseal.adapters._apart import call_apart
from kernseal.adapters._scoring import connector, halting, score


def evaluator(
    problem: str,
    *,
    server: str | None = None,
    allow_untimed: bool = False,
    no_judgement: float | None = None,
    **settings: Unpack[Settings],
) -> Callable[[str], EvaluationResult]:
    def evaluate(program_path: str) -> EvaluationResult:
        with halting():
            # As text, since the file's suffix is .py for any language unless OpenEvolve is told otherwise.
            source = Path(program_path).read_bytes()
            # OpenEvolve scores the initial program, and then forks its workers.
            scoring = partial(score, problem, source, connector(server), allow_untimed, no_judgement, settings)
            value, verdict = call_apart(scoring)
        speedup = verdict.speedup.value if verdict.speedup else 0.0
        metrics = {"combined_score": value, "correct": float(verdict.passed), "speedup": speedup}
        return EvaluationResult(metrics, {"feedback": verdict.feedback})

    return evaluate
