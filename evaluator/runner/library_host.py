"""Performs a library runner's library steps, for its executor in C++: see library_host.h."""

import ctypes
import json
from typing import TYPE_CHECKING

import torch

from ..launch.channel import Json
from ..launch.schemas import all_schemas
from ..problem import precision
from .library_call import Call
from .library_gpu import GpuCalls, WorkspaceTooLarge
from .service import MAX_MESSAGE_CHARACTERS

if TYPE_CHECKING:
    from .interpreter.launches import Launches

# A step's tensors, by whether it prepares and by its index.
Calls = dict[tuple[bool, int], Call]


def warm_up() -> None:
    """Does what every fork would otherwise repeat. It must not open the GPU."""
    all_schemas()
    precision.allow("fp32")


class LibraryHost:
    """Holds the library steps of one bound list."""

    def __init__(self) -> None:
        # None under emulation.
        self._gpu: GpuCalls | None = None
        self._calls: Calls = {}
        # The bound list's tensors and their addresses, and what interprets its Triton kernels.
        self._bound: tuple[list[Json], list[int]] = ([], [])
        self._launches: Launches | None = None
        self._answer = ctypes.create_string_buffer(b"")

    def answer(self, request: bytes) -> int:
        """Gives the address of the reply."""
        try:
            reply = self._perform(json.loads(request))
        except Exception as error:
            reply = {"fault": self._fault(error)}

        self._answer = ctypes.create_string_buffer(json.dumps(reply).encode())
        return ctypes.addressof(self._answer)

    def _perform(self, request: Json) -> Json:
        if "open" in request:
            if library := request["open"].get("cuda_library"):
                self._gpu = GpuCalls(library, int(request["open"]["stream"]))
            return {}

        if "bound" in request:
            return self._bind(request["bound"])

        if "interpret" in request:
            return self._interpret(request["interpret"])

        which = request["perform"]
        call = self._calls[which.get("prepare", False), which.get("index", 0)]
        if self._gpu is None:
            call.place_results(call.run())
        else:
            self._gpu.enqueue(call)
        return {}

    def _interpret(self, launch: Json) -> Json:
        # It imports Triton, which no other runner needs.
        from .interpreter.launches import Launches

        self._launches = self._launches or Launches(*self._bound)
        return self._launches.interpret(launch)

    def _bind(self, bound: Json) -> Json:
        bind = bound["bind"]
        addresses = [int(address) for address in bound.get("addresses", [])]
        device = torch.device("cpu" if self._gpu is None else "cuda:0")
        precision.allow(bound["precision"])

        self._bound = (bind.get("tensors", []), addresses)
        self._launches = None
        self._calls = {}
        for prepares, part in ((True, "prepare"), (False, "steps")):
            for index, step in enumerate(bind["list"].get(part, [])):
                if "call" in step:
                    self._calls[prepares, index] = Call(step["call"], addresses, device)

        reply: Json = {"library": f"PyTorch {torch.__version__}"}
        if self._gpu is None:
            return reply

        limit = int(bind["max_workspace_bytes"])
        needed_bytes = self._gpu.rehearse(list(self._calls.values()), limit)
        if bind.get("has_workspace"):
            self._gpu.use_workspace(addresses[-1], int(bind["tensors"][-1]["bytes"]))
        elif needed_bytes > 0:
            reply["workspace_bytes"] = needed_bytes
        return reply

    def _fault(self, error: Exception) -> Json:
        """PyTorch's refusal of a step is the submission's fault, but a full GPU is nobody's."""
        outcome = "RUNTIME_ERROR"
        if isinstance(error, WorkspaceTooLarge):
            outcome = "INVALID_PLAN"
        elif self._gpu is not None and self._gpu.is_full:
            outcome = "INCONCLUSIVE"

        cause = str(error).strip().partition("\n")[0]
        message = ": ".join([*getattr(error, "__notes__", []), cause])
        return {"outcome": outcome, "message": message[:MAX_MESSAGE_CHARACTERS]}
