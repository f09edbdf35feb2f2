"""Calls a function in a new interpreter.

Once a process has used gRPC, a child that it forks can hang in gRPC. A process that will fork
makes its calls through this module, and so never uses gRPC itself.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from typing import TypeVar

from kernseal import KernsealError

T = TypeVar("T")


def call_in_new_interpreter(function: Callable[[], T]) -> T:
    """Returns or raises what `function` does. Both it and its answer must be fit to pickle.

    Raises KernsealError if the interpreter dies.
    """
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    child = subprocess.run(
        [sys.executable, "-c", f"from {__name__} import main; main()"],
        input=pickle.dumps(function),
        stdout=subprocess.PIPE,
        env=environment,
    )
    if child.returncode != 0:
        raise KernsealError(
            f"the Python process that calls the server ended with code {child.returncode}"
        )

    result: T
    result, error = pickle.loads(child.stdout)
    if error is not None:
        raise error
    return result


def main() -> None:
    """The child's side: reads a function from stdin, and writes (result, error) to stdout."""
    function = pickle.load(sys.stdin.buffer)

    answer: tuple[object, Exception | None]
    try:
        answer = (function(), None)
    except Exception as error:
        answer = (None, error)

    pickle.dump(answer, sys.stdout.buffer)
