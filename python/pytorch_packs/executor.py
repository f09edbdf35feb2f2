"""What each request does."""

import os

import torch

from .baseline import Baseline
from .channel import Json
from .driver import Driver
from .gate import CpuGate, GpuGate
from .memory import Memory
from .oracle import Oracle
from .script import Script


class Executor:
    def __init__(self, start: Json) -> None:
        self._clock = start.get("clock", {})
        self._driver = Driver(start["cuda_library"]) if start.get("gpu_uuid") else None
        self._device = torch.device("cuda" if self._driver else "cpu")
        self._memory = Memory(self._driver)
        self._oracles: dict[str, Oracle] = {}
        self._gate: CpuGate | GpuGate

    def perform(self, request: Json, descriptors: list[int]) -> Json:
        reply = {}
        if "arm" in request:
            self._gate.arm(request["arm"]["token"])
            return {}
        if "attach" in request:
            self._gate = GpuGate(descriptors[0], self._driver, self._clock) if self._driver else CpuGate(descriptors[0])
        elif "bind" in request:
            reply = self._bind(request["bind"], descriptors)
        elif "run" in request:
            self._oracles[request["run"]].run()
        elif "deliver" in request:
            self._gate.deliver()
        else:
            self._release()
        for descriptor in descriptors:
            os.close(descriptor)
        if self._driver:
            torch.cuda.synchronize()
        return reply

    def collect(self) -> Json:
        return {"elapsed_ns": self._gate.collect()}

    def _bind(self, bind: Json, descriptors: list[int]) -> Json:
        script = Script(bind["list"]["steps"][0]["script"], self._device)
        if script.file == "baseline.py":
            self._release()
        tensors = {
            declared.name: self._memory.map(descriptor, place, declared)
            for declared, place, descriptor in zip(script.tensors, bind["tensors"], descriptors, strict=True)
        }
        if script.file != "baseline.py":
            self._oracles[script.file] = Oracle(script, tensors)
            return {}
        self._gate.bind(Baseline(script, tensors))
        return {"library": f"PyTorch {torch.__version__}{', torch.compile' * script.compiles}"}

    def _release(self) -> None:
        self._oracles.clear()
        self._gate.unbind()
        self._memory.release()
