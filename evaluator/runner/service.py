"""Answers the RunnerRequests of child.proto, for the baseline's runner and for the oracle."""

import os
import traceback
from collections.abc import Callable, Iterator
from typing import Protocol

from ..launch.channel import Channel, Json, prepare_process

# Even the first line of an error can be very long.
MAX_MESSAGE_CHARACTERS = 1000


class Executor(Protocol):
    """What a process does with its requests. Any exception is sent as a fault, and ends it."""

    def perform(self, request: Json, descriptors: list[int]) -> Iterator[Json]:
        """Gives each reply when it is due. The descriptors are only lent."""


def is_out_of_memory(error: BaseException) -> bool:
    signs = ("out of memory", "ALLOC_FAILED")
    return isinstance(error, MemoryError) or any(sign in str(error) for sign in signs)


def innermost_place(error: BaseException) -> str:
    """Such as "reference.py:7: ". Only the pack's own files count, which alone have no folder."""
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if os.sep not in frame.filename and frame.filename.endswith(".py"):
            return f"{frame.filename}:{frame.lineno}: "
    return ""


def fault(error: BaseException) -> Json:
    """The reply that reports an error. Full memory is not held against the pack."""
    text = str(error).strip().partition("\n")[0]
    # By name, since importing the class would import PyTorch.
    if type(error).__name__ != "PackError":
        text = f"{type(error).__name__}: {text}"

    outcome = "INCONCLUSIVE" if is_out_of_memory(error) else "INVALID_PLAN"
    message = innermost_place(error) + text
    return {"fault": {"outcome": outcome, "message": message[:MAX_MESSAGE_CHARACTERS]}}


def set_environment(start: Json) -> None:
    os.environ["CUDA_VISIBLE_DEVICES"] = start.get("gpu_uuid", "")

    # Triton would otherwise ask ldconfig, which a confined process lacks.
    if library := start.get("cuda_library"):
        os.environ["TRITON_LIBCUDA_PATH"] = os.path.dirname(library)


def serve(start_executor: Callable[[Json], Executor]) -> None:
    """Never returns.

    PyTorch reads the environment as it loads, so only `start_executor` may import it.
    """
    prepare_process()
    channel = Channel()

    request, _ = channel.receive()
    start = request["start"]
    set_environment(start)

    try:
        executor = start_executor(start)
        channel.send({})

        while True:
            request, descriptors = channel.receive()
            for reply in executor.perform(request, descriptors):
                channel.send(reply)
            for descriptor in descriptors:
                os.close(descriptor)
    except BaseException as error:
        channel.send(fault(error))
        os._exit(1)
