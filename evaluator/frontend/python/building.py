"""Has the worker build extensions, and loads them."""

import base64
import ctypes
import dataclasses
import os
import re
import sys
from collections.abc import Sequence
from typing import NoReturn, Protocol

import torch

from .extension.host import BuildError, Sources
from .memory import Memory
from .messages import Json
from .runtime import Runtime


class Worker(Protocol):
    """The other end of the recorder's channel."""

    def build(self, request: Json) -> tuple[Json, int]:
        """Sends an ExtensionRequest. Gives the ExtensionReply, and the library's descriptor."""

    def finish(self, reply: Json) -> NoReturn:
        """Sends the RecordReply, and ends the process."""


def request_for(sources: Sources) -> Json:
    files = []
    for name, text in sources.files.items():
        files.append(
            {"name": name, "text": base64.b64encode(text.encode(errors="replace")).decode()}
        )

    return {"files": files, "units": sources.units, "options": dataclasses.asdict(sources.options)}


class Builder:
    """The Host of the extensions in one scope."""

    def __init__(self, worker: Worker, runtime: Runtime, memory: Memory) -> None:
        self._worker = worker
        self._runtime = runtime
        self._memory = memory

    def build(self, sources: Sources) -> ctypes.CDLL:
        reply, descriptor = self._worker.build(request_for(sources))
        if "failure" in reply:
            raise BuildError(reply["failure"])

        # TileLang offers every library the real CUDA runtime, ahead of the one that it links.
        mode = os.RTLD_NOW | (os.RTLD_DEEPBIND if sys.modules.get("tilelang") else 0)

        # The loader knows a library by its path, so the descriptor stays open.
        self._runtime.expect(reply)
        try:
            return ctypes.CDLL(f"/proc/self/fd/{descriptor}", mode=mode)
        except OSError as error:
            raise BuildError(re.sub(r"^/proc/self/fd/\d+", "error", str(error))) from None

    def tensor_at(
        self, address: int, dtype: torch.dtype, shape: Sequence[int], strides: Sequence[int]
    ) -> torch.Tensor:
        return self._memory.tensor_at(address, dtype, shape, strides)
