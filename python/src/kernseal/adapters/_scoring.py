"""Scoring for a harness that forks, and that turns an exception into a reward of 0."""

import functools
import logging
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from kernseal import Client, LocalServer, Settings, Source, Verdict

_logger = logging.getLogger("kernseal")

_shared_server = functools.cache(LocalServer)
# With the cache alone, two threads could each start a server.
_shared_server_lock = threading.Lock()


class Halt(BaseException):
    """There is no reward, through no fault of the kernel.

    It is no Exception, so that no harness makes a 0 of it.
    """


@contextmanager
def halt_on_error() -> Iterator[None]:
    """Logs any Exception, and raises Halt in its place."""
    try:
        yield
    except Exception as error:
        kind = type(error).__name__
        _logger.error("stopping the run: %s: %s", kind, error)
        raise Halt(f"{kind}: {error}") from error


def client_factory(server: str | None) -> Callable[[], Client]:
    """A function that makes a client, in this process or another.

    Without an address here or in the environment, the clients share a local server that belongs
    to this process.
    """
    address = server or os.environ.get("KERNSEAL_SERVER")
    if address:
        return functools.partial(Client, address)

    with _shared_server_lock:
        local_address = _shared_server().address

    # A token or CA in the environment is not meant for this server.
    return functools.partial(Client, local_address, token="", ca="")


def score(
    problem: str,
    source: Source,
    make_client: Callable[[], Client],
    reward_of: Callable[[Verdict], float],
    settings: Settings,
) -> tuple[float, Verdict]:
    """The reward and the verdict of one source. It fails as Client.evaluate and reward do."""
    # A channel does not survive a fork, so none outlives the call.
    with make_client() as client:
        verdict = client.evaluate(problem, source, **settings)

    return reward_of(verdict), verdict
