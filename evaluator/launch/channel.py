"""JSON messages and descriptors, framed as in sandbox/channel.cc."""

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

Json = dict[str, Any]

OUTPUT, CHANNEL = 1, 3
LENGTH = struct.Struct("<Q")
PR_SET_PDEATHSIG = 1


def prepare_process() -> None:
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    os.set_inheritable(CHANNEL, False)
    faulthandler.enable()
    warnings.simplefilter("ignore")
    # The CPU gets only small shapes, and a compiler's pool of processes would outlive this one.
    os.environ.update(
        OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", TORCHINDUCTOR_COMPILE_THREADS="1"
    )


class Channel:
    def __init__(self) -> None:
        self._socket = socket.socket(fileno=CHANNEL)

    def send(self, message: Json) -> None:
        body = json.dumps(message, ensure_ascii=False).encode(errors="replace")
        self._socket.sendall(LENGTH.pack(len(body)) + body)

    def receive(self) -> tuple[Json, list[int]]:
        """Ends the process once the other end has closed."""
        descriptors: list[int] = []
        (length,) = LENGTH.unpack(self._read(LENGTH.size, descriptors))
        # The start of the output is quoted if this process crashes, and must hold nothing of an earlier request.
        sys.stdout.flush()
        os.ftruncate(OUTPUT, 0)
        os.lseek(OUTPUT, 0, os.SEEK_SET)
        return json.loads(self._read(length, descriptors)), descriptors

    def _read(self, count: int, descriptors: list[int]) -> bytes:
        received = bytearray()
        while len(received) < count:
            part, more, _, _ = socket.recv_fds(
                self._socket, count - len(received), limits.DESCRIPTORS
            )
            if not part:
                os._exit(0)
            received += part
            descriptors += more
        return bytes(received)


def answer_all(answer: Callable[[Json], Json]) -> None:
    channel = Channel()
    while True:
        channel.send(answer(channel.receive()[0]))
