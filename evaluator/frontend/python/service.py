"""The confined process: warm up, say so, answer one request.

Messages are framed as in sandbox/channel.cc.
"""

import gc
import json
import os
import struct
import sys
from pathlib import Path

from .front_end import record
from .messages import Json, Request, Scope, Target, Tensor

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


def receive() -> Json:
    """Ends the process once the other end has closed."""
    (length,) = LENGTH.unpack(read(LENGTH.size))
    message: Json = json.loads(read(length))
    return message


def read(count: int) -> bytes:
    received = bytearray()
    while len(received) < count:
        part = os.read(CHANNEL, count - len(received))
        if not part:
            os._exit(0)
        received += part
    return bytes(received)


def warm_up() -> None:
    """Records a submission of ours, so that what PyTorch and Triton load on first use is loaded."""
    tensors = [Tensor("x", "bf16", (64, 64)), Tensor("y", "bf16", (64, 64), writable=True)]
    scope = Scope("warm_up", tensors, numbers={})
    files = {"warm_up.py": Path(__file__).with_name("warm_up.py").read_bytes()}

    reply = record(Request([scope], WARM_UP_TARGET, files, WARM_UP_PTX_VERSION))
    if "fault" in reply:
        sys.exit(f"the Triton front end does not work with this installation: {reply['fault']}")

    # No collection during the request then has to visit all that is loaded by now.
    gc.collect()
    gc.freeze()


def answer(request: Json) -> bytes:
    reply = record(Request.parse(request))

    # A lone surrogate, as in a submission's message, would make the whole reply unreadable to
    # Protobuf.
    return json.dumps(reply, ensure_ascii=False).encode(errors="replace")


def main() -> None:
    warm_up()
    send(b"")

    request = receive()
    send(answer(request))
    os._exit(0)
