"""A Python child's end of its channel: JSON and descriptors, as in sandbox/channel.cc."""

import ctypes
import faulthandler
import json
import os
import signal
import socket
import struct
import sys
import warnings
from collections.abc import Callable
from typing import Any

from ..problem import limits
from .before_pytorch import prepare_for_pytorch

Json = dict[str, Any]

# The descriptors that the parent sets up. The output is a file.
OUTPUT = 1
CHANNEL = 3

# Comes before each message.
LENGTH = struct.Struct("<Q")

PR_SET_PDEATHSIG = 1


def prepare_process() -> None:
    """Ties this process to its parent's life. It must come before PyTorch is imported."""
    libc = ctypes.CDLL(None)
    libc.prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    os.set_inheritable(CHANNEL, False)

    faulthandler.enable()
    warnings.simplefilter("ignore")

    prepare_for_pytorch()
    # A compiler's pool of processes would outlive this one.
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"


def clear_output() -> None:
    """The start of the output is quoted after a crash, and must be about the present request."""
    sys.stdout.flush()
    os.ftruncate(OUTPUT, 0)
    os.lseek(OUTPUT, 0, os.SEEK_SET)


class Channel:
    """Owns the channel's descriptor, so a process can have only one."""

    def __init__(self) -> None:
        self._socket = socket.socket(fileno=CHANNEL)

    def send(self, message: Json) -> None:
        body = json.dumps(message, ensure_ascii=False).encode(errors="replace")
        self._socket.sendall(LENGTH.pack(len(body)) + body)

    def receive(self) -> tuple[Json, list[int]]:
        """The next message, and the descriptors that came with it, which the caller must close.

        Ends the process once the other end has closed.
        """
        descriptors: list[int] = []
        header = self._read(LENGTH.size, descriptors)
        (length,) = LENGTH.unpack(header)

        clear_output()

        body = self._read(length, descriptors)
        return json.loads(body), descriptors

    def _read(self, count: int, descriptors: list[int]) -> bytes:
        """Appends to `descriptors` those that arrive with the bytes."""
        received = bytearray()
        while len(received) < count:
            missing = count - len(received)
            part, arrived, _, _ = socket.recv_fds(
                self._socket, missing, limits.DESCRIPTORS_IN_A_BATCH
            )
            if not part:
                os._exit(0)

            received += part
            descriptors += arrived
        return bytes(received)


def answer_all(answer: Callable[[Json], Json]) -> None:
    """Serves requests that have one reply and no descriptors. Never returns."""
    channel = Channel()
    while True:
        request, _ = channel.receive()
        channel.send(answer(request))
