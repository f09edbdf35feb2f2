"""Reviews a repository's change, by the command `kernseal review`."""

import os
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, field

from kernseal._errors import KernsealError
from kernseal._local_server import find_program

_EXIT_PASSED = 0
_EXIT_REJECTED = 1


@dataclass(frozen=True)
class Review:
    """The report on all kernels that changed."""

    # Every one passed.
    passed: bool
    # Some kernel was refused, or was too slow. If neither is true, one got no judgement.
    rejected: bool
    markdown: str = field(repr=False)


def review(
    base: str,
    head: str | None = None,
    *,
    repository: str | os.PathLike[str] = ".",
    options: Sequence[str] = (),
) -> Review:
    """Compares the kernels of `kernseal-review.toml` in `head`, or the working tree, with `base`.

    It needs the command, as LocalServer does, and gives it the `options`, such as
    ["--server", ADDRESS, "--fail-if-slower", "1"]. Raises KernsealError if there is no report.
    """
    revisions = [base] if head is None else [base, head]
    command = [os.path.abspath(find_program(None)), "review", *options, "--", *revisions]
    done = subprocess.run(command, cwd=repository, capture_output=True, text=True, errors="replace")
    if not done.stdout:
        raise KernsealError(done.stderr.strip())

    return Review(done.returncode == _EXIT_PASSED, done.returncode == _EXIT_REJECTED, done.stdout)
