"""The confined process: warm up, say so, answer one request."""

import gc
import json
import os
import struct
import sys
from pathlib import Path

from .front_end import record
from .messages import Json, Request, Scope, Target, Tensor

CHANNEL = 3
LENGTH = struct.Struct("<Q")


def send(body: bytes) -> None:
    rest = memoryview(LENGTH.pack(len(body)) + body)
    while rest:
        rest = rest[os.write(CHANNEL, rest) :]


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
    files = {"warm_up.py": Path(__file__).with_name("warm_up.py").read_bytes()}
    reply = record(
        Request([Scope("warm_up", tensors, {})], Target("sm_90a", 132, 232448), files, 87)
    )
    if "fault" in reply:
        sys.exit(f"the Triton front end does not work with this installation: {reply['fault']}")
    gc.collect()
    gc.freeze()


def answer(request: Json) -> bytes:
    # A lone surrogate, as in a submission's message, would make the whole reply unreadable to Protobuf.
    return json.dumps(record(Request.parse(request)), ensure_ascii=False).encode(errors="replace")


def main() -> None:
    warm_up()
    send(b"")
    (length,) = LENGTH.unpack(read(LENGTH.size))
    send(answer(json.loads(read(length))))
    os._exit(0)
