"""One attempt on a board, from its source to its nomination."""

from kernseal._board import Board, BoardState
from kernseal._board_calls import BoardCalls
from kernseal._calls import Steps
from kernseal._errors import ServiceError
from kernseal._evaluation import Evaluation
from kernseal._outcome import Outcome
from kernseal._problem import Problem
from kernseal._source import Source
from kernseal._submission import Settings, build_submission
from kernseal._verdict import Verdict
from kernseal.v1 import service_pb2, verdict_pb2


def submit_entry(
    boards: BoardCalls, name: str, problem: str | Problem, source: Source, settings: Settings
) -> Steps[Verdict]:
    """Evaluates `source` on the board's GPU model, and nominates it if it is SCORED.

    An attempt that could never rank is refused before it is spent.
    """
    submission = build_submission(problem, source, old=None, settings=settings)
    _check_can_rank(submission)
    evaluation = Evaluation(boards.calls, 1, submission, settings)

    board = yield from boards.board(name)
    _check_takes(board, submission.problem)
    submission.gpu_model = board.gpu_model

    # A repeat or a control would cost the entrant another attempt.
    verdict = yield from evaluation.run_once()
    if verdict.outcome is not Outcome.SCORED:
        return verdict

    try:
        yield from boards.nominate(name, verdict)
    except ServiceError as error:
        cause = f"evaluation {verdict.evaluation_id} is SCORED, but nominating it failed"
        raise ServiceError(error.code, f"{cause}: {error.message}") from error
    return verdict


def _check_can_rank(submission: service_pb2.Submission) -> None:
    unranked_settings = {
        "check_only=True": submission.check_only,
        "practice=True": submission.practice,
        "compile_only=True": submission.compile_only,
        "effort='quick'": submission.effort == verdict_pb2.EFFORT_QUICK,
        "device='cpu'": submission.device == service_pb2.DEVICE_KIND_CPU,
    }
    for setting, is_set in unranked_settings.items():
        if is_set:
            raise ValueError(f"an evaluation with {setting} cannot rank on a board")


def _check_takes(board: Board, problem: str) -> None:
    if board.state is not BoardState.OPEN:
        cause = f"the board {board.name} is {board.state}, not OPEN"
        raise ServiceError("FAILED_PRECONDITION", cause)

    names = [pinned.name for pinned in board.problems]
    if problem not in names:
        raise ValueError(f"the board {board.name} has {', '.join(names)}, and not {problem!r}")
