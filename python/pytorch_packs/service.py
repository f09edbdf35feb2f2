"""Answers the RunnerRequests of child.proto. The judge keeps one such process as its oracle, and one as a runner."""

import os
import traceback

from .channel import Channel, Json


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError) or any(sign in str(error) for sign in ("out of memory", "ALLOC_FAILED"))


def fault(error: BaseException) -> Json:
    """Names the innermost place in the pack's own files, which alone have no folder."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if os.sep not in frame.filename]
    places = [f"{frame.filename}:{frame.lineno}: " for frame in frames if frame.filename.endswith(".py")]
    text = str(error).strip().partition("\n")[0]
    named = text if type(error).__name__ == "PackError" else f"{type(error).__name__}: {text}"
    outcome = "INCONCLUSIVE" if is_out_of_memory(error) else "INVALID_PLAN"
    return {"fault": {"outcome": outcome, "message": ("".join(places[-1:]) + named)[:1000]}}


def main() -> None:
    channel = Channel()
    start = channel.receive()[0]["start"]
    os.environ["CUDA_VISIBLE_DEVICES"] = start.get("gpu_uuid", "")
    if folder := start.get("cache_folder"):
        os.environ.update(TORCHINDUCTOR_CACHE_DIR=folder, TRITON_CACHE_DIR=os.path.join(folder, "triton"))
    try:
        from .executor import Executor

        executor = Executor(start)
        channel.send({})
        while True:
            request, descriptors = channel.receive()
            channel.send(executor.perform(request, descriptors))
            if "arm" in request:
                channel.send(executor.collect())
    except BaseException as error:
        channel.send(fault(error))
        os._exit(1)
