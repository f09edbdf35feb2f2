"""What each request does in the runner of a PyTorch baseline."""

from collections.abc import Iterator

import torch

from ..launch.channel import Json
from .baseline import Baseline
from .gate import CpuGate, GpuGate
from .memory import Memory


class BaselineExecutor:
    """Holds one baseline at a time, bound to the tensors of one case."""

    def __init__(self, start: Json) -> None:
        self._clock = start.get("clock", {})
        self._memory = Memory(start)
        # Set by `attach`, which is the first request.
        self._gate: CpuGate | GpuGate

    def perform(self, request: Json, descriptors: list[int]) -> Iterator[Json]:
        if "arm" in request:
            # Answered twice: when the turn is queued, and when it has ended.
            self._gate.arm(request["arm"]["token"])
            yield {}
            yield {"elapsed_ns": self._gate.collect()}
            return

        reply = {}
        if "attach" in request:
            self._attach(descriptors[0])
        elif "bind" in request:
            reply = self._bind(request["bind"], descriptors)
        elif "deliver" in request:
            self._gate.deliver()
        else:
            self._release()

        self._memory.synchronize()
        yield reply

    def _attach(self, descriptor: int) -> None:
        driver = self._memory.driver
        if driver:
            self._gate = GpuGate(descriptor, driver, self._clock)
        else:
            self._gate = CpuGate(descriptor)

    def _bind(self, bind: Json, descriptors: list[int]) -> Json:
        self._release()
        script, tensors = self._memory.bind(bind, descriptors)
        self._gate.bind(Baseline(script, tensors))

        compiler = ", torch.compile" if script.compiles else ""
        return {"library": f"PyTorch {torch.__version__}{compiler}"}

    def _release(self) -> None:
        self._gate.unbind()
        self._memory.release()
