"""The recorder's process: warm up, and then in each fork say so and answer one request.

Messages are framed as in sandbox/channel.cc.
"""

import gc
import json
import os
import socket
import struct
import sys
from pathlib import Path
from typing import NoReturn

from ...launch.schemas import all_schemas
from .front_end import Recorder
from .messages import Json, Libraries, Request, Scope, Target, Tensor

CHANNEL = 3
# Comes before each message.
LENGTH = struct.Struct("<Q")

# Any GPU and any version would do.
WARM_UP_TARGET = Target("sm_90a", sm_count=132, max_shared_bytes=232448)
WARM_UP_PTX_VERSION = 87


def send(body: bytes) -> None:
    rest = memoryview(LENGTH.pack(len(body)) + body)
    while rest:
        written = os.write(CHANNEL, rest)
        rest = rest[written:]


def send_json(message: Json) -> None:
    # A lone surrogate, as in a submission's message, would make the whole reply unreadable to
    # Protobuf.
    send(json.dumps(message, ensure_ascii=False).encode(errors="replace"))


def receive() -> tuple[Json, list[int]]:
    """A message and its descriptors. Ends the process once the other end has closed."""
    descriptors: list[int] = []
    (length,) = LENGTH.unpack(read(LENGTH.size, descriptors))
    return json.loads(read(length, descriptors)), descriptors


def read(count: int, descriptors: list[int]) -> bytes:
    # Told its kind, Python need not ask the socket, which the sandbox would refuse.
    channel = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM, 0, fileno=CHANNEL)

    received = bytearray()
    while len(received) < count:
        part, arrived, _, _ = socket.recv_fds(channel, count - len(received), maxfds=1)
        if not part:
            os._exit(0)
        received += part
        descriptors += arrived

    channel.detach()
    return bytes(received)


class Channel:
    """The Worker of building.py."""

    def build(self, request: Json) -> tuple[Json, int]:
        send_json({"extension": request})
        reply, (descriptor,) = receive()
        return reply, descriptor

    def finish(self, reply: Json) -> NoReturn:
        send_json(reply)
        os._exit(0)


def warm_up() -> None:
    """Records a submission of ours, so that what PyTorch and Triton load on first use is loaded."""
    tensors = [Tensor("x", "bf16", (64, 64)), Tensor("y", "bf16", (64, 64), writable=True)]
    scope = Scope("warm_up", tensors, numbers={}, libraries=Libraries(all=True))
    files = {"warm_up.py": Path(__file__).with_name("warm_up.py").read_bytes()}

    request = Request([scope], WARM_UP_TARGET, files, WARM_UP_PTX_VERSION)
    reply = Recorder(request, Channel()).record()
    if "fault" in reply:
        sys.exit(f"the Python front end does not work with this installation: {reply['fault']}")

    # No collection during the request then has to visit all that is loaded by now.
    gc.collect()
    gc.freeze()


def answer(request: Json) -> NoReturn:
    channel = Channel()
    if request.get("describe_operators"):
        channel.finish({"operators": [schema.to_json() for schema in all_schemas().values()]})
    channel.finish(Recorder(Request.parse(request), channel).record())


def serve() -> NoReturn:
    send(b"")
    request, _ = receive()
    answer(request)
