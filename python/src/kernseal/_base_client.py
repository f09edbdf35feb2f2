"""What Client and AsyncClient have in common."""

from collections.abc import Iterable
from typing import NoReturn

from tqdm import tqdm

from kernseal._calls import Calls, Steps
from kernseal._evaluation import Evaluation, derive_id
from kernseal._problem import Problem
from kernseal._source import Source
from kernseal._submission import Interface, Settings, build_submission
from kernseal._verdict import Verdict

_MAX_WAITING_CALLS = 256
_MAX_QUEUE_SECONDS = 1e6


class BaseClient:
    """Checks a caller's arguments and turns them into steps, which a subclass performs."""

    def __init__(self, attempts: int, retry_for: float, queue_timeout: float) -> None:
        if attempts < 1:
            raise ValueError(f"attempts must be 1 or more, not {attempts}")
        if not 0 < queue_timeout <= _MAX_QUEUE_SECONDS:
            raise ValueError(
                f"queue_timeout must be above 0 and at most a million seconds, not {queue_timeout}"
            )

        self._attempts = attempts
        self._calls = Calls(retry_for, queue_timeout)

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

    def _batch(
        self,
        submissions: Iterable[tuple[str | Problem, Source]],
        concurrency: int,
        settings: Settings,
    ) -> list[Steps[Verdict]]:
        """Builds every submission at once, so that a wrong one is raised before any is sent."""
        if not 1 <= concurrency <= _MAX_WAITING_CALLS:
            raise ValueError(
                f"concurrency must be 1 to {_MAX_WAITING_CALLS}, the server's limit, "
                f"not {concurrency}"
            )

        batch_id = settings.get("request_id")
        batch = []
        for index, (problem, source) in enumerate(submissions):
            item_settings = settings.copy()
            if batch_id:
                item_settings["request_id"] = derive_id(batch_id, f"item {index}")

            steps = self._evaluation(problem, source, old=None, settings=item_settings)
            batch.append(steps)
        return batch


def progress_bar(total: int, shown: bool | None) -> "tqdm[NoReturn]":
    """A bar for `total` kernels. If `shown` is None, it shows only on a terminal."""
    disable = None if shown is None else not shown
    return tqdm(total=total, desc="kernseal", unit="kernel", disable=disable)
