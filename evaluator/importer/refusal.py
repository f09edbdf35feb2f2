"""Why a source cannot become a problem."""

import contextlib
from collections.abc import Iterator

# As much of an error's first line as a refusal quotes.
MAX_SUMMARY_CHARACTERS = 300


class Refusal(Exception):
    """Its text is shown to the user."""


def summary(error: BaseException) -> str:
    if isinstance(error, KeyError):
        return f"the key {error} is missing"

    kind = type(error).__name__
    lines = str(error).strip().splitlines()
    return f"{kind}: {lines[0][:MAX_SUMMARY_CHARACTERS]}" if lines else kind


@contextlib.contextmanager
def blaming(what: str) -> Iterator[None]:
    """Turns whatever the user's code or data raises into a refusal that starts with `what`."""
    try:
        yield
    except Refusal:
        raise
    except (Exception, SystemExit) as error:
        raise Refusal(f"{what}: {summary(error)}") from error
