"""The items of evaluate_many, of which a bad one does not cost the others their verdicts."""

from collections.abc import Callable

from kernseal._calls import Steps
from kernseal._errors import ServiceError
from kernseal._outcome import Outcome
from kernseal._verdict import Verdict

# Failed calls that are about one item. Any other is about the service, and ends the batch.
_CODES_OF_AN_ITEM = (
    "NOT_FOUND",
    "INVALID_ARGUMENT",
    "FAILED_PRECONDITION",
    "ALREADY_EXISTS",
    "CANCELLED",
)


class Batch:
    """Holds the steps of each item. A bad item's steps give a verdict that is no judgement."""

    def __init__(self) -> None:
        self.items: list[Steps[Verdict]] = []
        # By the items' places.
        self._errors: dict[int, Exception] = {}

    def add(self, problem: str, make_steps: Callable[[], Steps[Verdict]]) -> None:
        """`make_steps` is called only when the item's turn has come."""
        self.items.append(self._guarded(len(self.items), problem, make_steps))

    def check(self) -> None:
        """Once all have ended. If every item was bad, the mistake is in what they share."""
        if self.items and len(self._errors) == len(self.items):
            raise self._errors[0]

    def _guarded(
        self, place: int, problem: str, make_steps: Callable[[], Steps[Verdict]]
    ) -> Steps[Verdict]:
        try:
            steps = make_steps()
        except (OSError, TypeError, ValueError) as error:
            return self._fail(place, problem, error)

        try:
            return (yield from steps)
        except ServiceError as error:
            if error.code not in _CODES_OF_AN_ITEM:
                raise
            return self._fail(place, problem, error)

    def _fail(self, place: int, problem: str, error: Exception) -> Verdict:
        self._errors[place] = error
        return Verdict.unsigned(Outcome.INTERNAL_ERROR, problem, f"it was not evaluated: {error}")
