"""The adapter for OpenEvolve, whose evaluation file is `evaluate = evaluator("softmax")`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from openevolve.evaluation_result import EvaluationResult
from typing_extensions import Unpack

from kernseal import Settings, reward
from kernseal.adapters._new_interpreter import call_in_new_interpreter
from kernseal.adapters._scoring import client_factory, halt_on_error, score


def evaluator(
    problem: str,
    *,
    server: str | None = None,
    allow_untimed: bool = False,
    no_judgement: float | None = None,
    scale_by_share: bool = True,
    **settings: Unpack[Settings],
) -> Callable[[str], EvaluationResult]:
    """OpenEvolve's `evaluate` function for one problem.

    Its metrics are `combined_score` (the reward), `correct` and `speedup`, with `own_share` for a
    timed program that calls PyTorch. Its artifact is the feedback. Where there is no reward it
    raises Halt. `server` is as for Client, and the three arguments after it are as for reward().
    """
    reward_of = partial(
        reward,
        allow_untimed=allow_untimed,
        no_judgement=no_judgement,
        scale_by_share=scale_by_share,
    )

    def evaluate(program_path: str) -> EvaluationResult:
        with halt_on_error():
            # The content is sent rather than the path, since the file's suffix is .py for any
            # language unless OpenEvolve is told otherwise.
            source = Path(program_path).read_bytes()
            make_client = client_factory(server)
            score_program = partial(score, problem, source, make_client, reward_of, settings)

            # OpenEvolve scores the initial program, and then forks its workers.
            value, verdict = call_in_new_interpreter(score_program)

        metrics = {
            "combined_score": value,
            "correct": float(verdict.passed),
            "speedup": verdict.speedup.value if verdict.speedup else 0.0,
        }
        if verdict.library_operators and verdict.own_share is not None:
            metrics["own_share"] = verdict.own_share

        artifacts = {"feedback": verdict.feedback}
        return EvaluationResult(metrics, artifacts)

    return evaluate
