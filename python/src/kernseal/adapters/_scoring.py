"""Scoring for a harness that forks, and that turns an exception into a reward of 0."""

import functools
import logging
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from kernseal import Client, LocalServer, Settings, Source, Verdict, reward

_local_server = functools.cache(LocalServer)
_starting = threading.Lock()


class Halt(BaseException):
    """There is no reward, through no fault of the kernel. It is no Exception, so that no harness makes a 0 of it."""


@contextmanager
def halting() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        logging.getLogger("kernseal").error("stopping the run: %s: %s", type(error).__name__, error)
        raise Halt(f"{type(error).__name__}: {error}") from error


def connector(server: str | None) -> Callable[[], Client]:
    """What makes a client, in this process or another. A local server belongs to this one."""
    if address := server or os.environ.get("KERNSEAL_SERVER"):
        return functools.partial(Client, address)
    with _starting:
        return functools.partial(Client, _local_server().address, token="", ca="")


def score(
    problem: str,
    source: Source,
    connect: Callable[[], Client],
    allow_untimed: bool,
    no_judgement: float | None,
    settings: Settings,
) -> tuple[float, Verdict]:
    # A channel does not survive a fork, so none outlives the call.
    with connect() as client:
        verdict = client.evaluate(problem, source, **settings)
    return reward(verdict, allow_untimed=allow_untimed, no_judgement=no_judgement), verdict
