"""A baseline's side of a turn: wait for `go`, compute between two stamps, set `done`."""

import base64
import ctypes
import mmap
import os
import struct

import torch

from ..cuda.driver import Driver
from ..launch.channel import Json
from ..launch.script import PackError
from .baseline import Baseline

# As GatePages in evaluator/cuda/memory.h.
GO, DONE, STAMPS = 0, 4096, 4352
REGISTER_FOR_DEVICE = 2
WAIT_UNTIL_EQUAL = 1


class Gate:
    _baseline: Baseline | None = None

    def bind(self, baseline: Baseline) -> None:
        self._baseline = baseline

    def unbind(self) -> None:
        self._baseline = None

    def deliver(self) -> None:
        assert self._baseline is not None
        self._baseline.deliver()


class CpuGate(Gate):
    def __init__(self, descriptor: int) -> None:
        self._descriptor = os.dup(descriptor)

    def arm(self, token: int) -> None:
        pass

    def collect(self) -> int:
        assert self._baseline is not None
        os.read(self._descriptor, 1)
        try:
            self._baseline.compute()
        finally:
            os.write(self._descriptor, b"d")
        return 0


class GpuGate(Gate):
    def __init__(self, descriptor: int, driver: Driver, clock: Json) -> None:
        self._driver = driver
        self._pages = mmap.mmap(descriptor, 0)
        host = ctypes.addressof(ctypes.c_char.from_buffer(self._pages))
        driver.call("cuMemHostRegister_v2", host, len(self._pages), REGISTER_FOR_DEVICE)
        self._flags = driver.get("cuMemHostGetDevicePointer_v2", host, 0)
        module = driver.get("cuModuleLoadData", base64.b64decode(clock["cubins"][0]))
        self._stamp, self._publish = (
            driver.get("cuModuleGetFunction", module, kernel["symbol"].encode())
            for kernel in clock["kernels"]
        )
        self._stamps = torch.zeros(2, dtype=torch.int64, device="cuda")
        self._graph: torch.cuda.CUDAGraph | None = None
        self._instance = 0

    def bind(self, baseline: Baseline) -> None:
        super().bind(baseline)
        # Compiles, loads kernels and makes the libraries' handles, none of which a graph can hold.
        self._timed(baseline)
        torch.cuda.synchronize()
        graph = torch.cuda.CUDAGraph()
        try:
            with torch.cuda.graph(graph, stream=torch.cuda.current_stream()):
                self._timed(baseline)
        except torch.OutOfMemoryError:
            raise
        except RuntimeError as error:
            cause = error.__context__ or error
            message = (
                f"it cannot be captured in a CUDA graph, and is timed in no other way: {cause}"
            )
            raise PackError(message).with_traceback(cause.__traceback__) from None
        self._graph, self._instance = graph, graph.raw_cuda_graph_exec()
        self._driver.call("cuGraphUpload", self._instance, self._driver.stream)

    def unbind(self) -> None:
        super().unbind()
        self._graph = None

    def arm(self, token: int) -> None:
        stream = self._driver.stream
        self._driver.call(
            "cuStreamWaitValue32_v2", stream, self._flags + GO, token, WAIT_UNTIL_EQUAL
        )
        self._driver.call("cuGraphLaunch", self._instance, stream)
        self._driver.call("cuStreamWriteValue32_v2", stream, self._flags + DONE, token, 0)

    def collect(self) -> int:
        self._driver.call("cuStreamSynchronize", self._driver.stream)
        start, end = struct.unpack_from("<QQ", self._pages, STAMPS)
        return int(end - start)

    def _timed(self, baseline: Baseline) -> None:
        stamps = self._stamps.data_ptr()
        self._driver.launch_one_thread(self._stamp, stamps)
        baseline.compute()
        self._driver.launch_one_thread(self._stamp, stamps + 8)
        self._driver.launch_one_thread(self._publish, stamps, self._flags + STAMPS)
