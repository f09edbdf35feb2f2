"""What Client and AsyncClient have in common."""

from collections.abc import Iterable
from typing import NoReturn

from tqdm import tqdm

from kernseal._calls import Calls, Steps
from kernseal._evaluation import Evaluation, derive_id
from kernseal._problem import Problem
from kernseal._source import Source
from kernseal._submission import Interface, Settings, build
from kernseal._verdict import Verdict

_MAX_WAITING_CALLS = 256


class BaseClient:
    def __init__(self, attempts: int, retry_for: float, queue_timeout: float) -> None:
        if attempts < 1:
            raise ValueError(f"attempts must be 1 or more, not {attempts}")
        if not 0 < queue_timeout <= 1e6:
            raise ValueError(f"queue_timeout must be above 0 and at most a million seconds, not {queue_timeout}")
        self._attempts = attempts
        self._calls = Calls(retry_for, queue_timeout)

    def _evaluation(
        self, problem: str | Problem | Interface, source: Source, old: Source | None, settings: Settings
    ) -> Steps[Verdict]:
        return Evaluation(self._calls, self._attempts, build(problem, source, old, settings), settings).run()

    def _batch(
        self, submissions: Iterable[tuple[str | Problem, Source]], concurrency: int, settings: Settings
    ) -> list[Steps[Verdict]]:
        if not 1 <= concurrency <= _MAX_WAITING_CALLS:
            raise ValueError(f"concurrency must be 1 to {_MAX_WAITING_CALLS}, the server's limit, not {concurrency}")
        batch = []
        for index, (problem, source) in enumerate(submissions):
            own = settings.copy()
            if request_id := settings.get("request_id"):
                own["request_id"] = derive_id(request_id, f"item {index}")
            batch.append(self._evaluation(problem, source, None, own))
        return batch


def progress_bar(total: int, shown: bool | None) -> "tqdm[NoReturn]":
    return tqdm(total=total, desc="kernseal", unit="kernel", disable=None if shown is None else not shown)
