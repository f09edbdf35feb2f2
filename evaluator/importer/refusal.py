"""Why a source cannot become a problem."""

import contextlib
from collections.abc import Iterator


class Refusal(Exception):
    """Its text is shown to the user."""


def summary(error: BaseException) -> str:
    if isinstance(error, KeyError):
        return f"the key {error} is missing"
    lines = str(error).strip().splitlines()
    return f"{type(error).__name__}: {lines[0][:300]}" if lines else type(error).__name__


@contextlib.contextmanager
def blaming(what: str) -> Iterator[None]:
    """Turns whatever the user's code or data raises into a refusal."""
    try:
        yield
    except Refusal:
        raise
    except (Exception, SystemExit) as error:
        raise Refusal(f"{what}: {summary(error)}") from error
