"""Calls a function in a new interpreter. Once a process has used gRPC, a child that it forks can hang in gRPC."""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from typing import TypeVar

from kernseal import KernsealError

T = TypeVar("T")


def call_apart(function: Callable[[], T]) -> T:
    """Returns or raises what `function` does. Both must be fit to pickle."""
    done = subprocess.run(
        [sys.executable, "-c", f"from {__name__} import main; main()"],
        input=pickle.dumps(function),
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
    )
    if done.returncode != 0:
        raise KernsealError(f"the Python process that calls the server ended with code {done.returncode}")
    result: T
    result, error = pickle.loads(done.stdout)
    if error is not None:
        raise error
    return result


def main() -> None:
    function = pickle.load(sys.stdin.buffer)
    answer: tuple[object, Exception | None]
    try:
        answer = function(), None
    except Exception as error:
        answer = None, error
    pickle.dump(answer, sys.stdout.buffer)
