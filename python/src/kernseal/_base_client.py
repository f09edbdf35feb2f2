"""What Client and AsyncClient have in common."""

import functools
from collections.abc import Iterable
from typing import NoReturn

from tqdm import tqdm

from kernseal._batch import Batch
from kernseal._board_calls import BoardCalls
from kernseal._calls import Calls, Steps
from kernseal._errors import ServiceError
from kernseal._evaluation import Evaluation, derive_id
from kernseal._imports import Imports
from kernseal._problem import Problem
from kernseal._problem_source import (
    ImportAndSettings,
    ImportOptions,
    Reference,
    build_problem_source,
    split_options,
)
from kernseal._source import Source
from kernseal._submission import Interface, Settings, build_submission
from kernseal._verdict import Verdict

_MAX_WAITING_CALLS = 256
_MAX_TIMEOUT_SECONDS = 1e6


class BaseClient:
    """Checks a caller's arguments and turns them into steps, which a subclass performs."""

    def __init__(self, attempts: int, retry_for: float, queue_timeout: float) -> None:
        if attempts < 1:
            raise ValueError(f"attempts must be 1 or more, not {attempts}")
        _check_timeout("queue_timeout", queue_timeout)

        self._attempts = attempts
        self._calls = Calls(retry_for, queue_timeout)
        self._imports = Imports(self._calls)
        self._boards = BoardCalls(self._calls)

    def _evaluation(
        self,
        problem: str | Problem | Interface,
        source: Source,
        old: Source | None,
        settings: Settings,
    ) -> Steps[Verdict]:
        submission = build_submission(problem, source, old, settings)
        evaluation = Evaluation(self._calls, self._attempts, submission, settings)
        return evaluation.run()

    def _import(self, reference: Reference, options: ImportOptions) -> Steps[Problem]:
        source = build_problem_source(reference, options)
        return self._imports.problem(source, self._import_timeout(options))

    def _import_and_evaluation(
        self, reference: Reference, answer: Source, options: ImportAndSettings
    ) -> Steps[Verdict]:
        """Checks every argument first, since the import can take minutes."""
        import_options, settings = split_options(options)
        source = build_problem_source(reference, import_options)
        timeout = self._import_timeout(import_options)

        submission = build_submission("", answer, old=None, settings=settings)
        evaluation = Evaluation(self._calls, self._attempts, submission, settings)

        def import_and_evaluate() -> Steps[Verdict]:
            problem = yield from self._imports.problem(source, timeout)
            submission.problem = problem.name
            return (yield from evaluation.run())

        try:
            return (yield from import_and_evaluate())
        except ServiceError as error:
            if error.code != "NOT_FOUND":
                raise

        # The server has lost the problem, as one with a temporary store does when it restarts.
        self._imports.forget(source)
        return (yield from import_and_evaluate())

    def _import_timeout(self, options: ImportOptions) -> float:
        timeout = options.get("timeout")
        if timeout is None:
            return self._calls.queue_timeout

        _check_timeout("timeout", timeout)
        return timeout

    def _batch(
        self,
        submissions: Iterable[tuple[str | Problem, Source]],
        concurrency: int,
        settings: Settings,
    ) -> Batch:
        if not 1 <= concurrency <= _MAX_WAITING_CALLS:
            raise ValueError(
                f"concurrency must be 1 to {_MAX_WAITING_CALLS}, the server's limit, "
                f"not {concurrency}"
            )

        batch_id = settings.get("request_id")
        batch = Batch()
        for index, (problem, source) in enumerate(submissions):
            item_settings = settings.copy()
            if batch_id:
                item_settings["request_id"] = derive_id(batch_id, f"item {index}")

            name = problem.name if isinstance(problem, Problem) else str(problem)
            batch.add(
                name, functools.partial(self._evaluation, problem, source, None, item_settings)
            )
        return batch


def _check_timeout(name: str, seconds: float) -> None:
    if not 0 < seconds <= _MAX_TIMEOUT_SECONDS:
        raise ValueError(f"{name} must be above 0 and at most a million seconds, not {seconds}")


def progress_bar(total: int, shown: bool | None) -> "tqdm[NoReturn]":
    """A bar for `total` kernels. If `shown` is None, it shows only on a terminal."""
    disable = None if shown is None else not shown
    return tqdm(total=total, desc="kernseal", unit="kernel", disable=disable)
