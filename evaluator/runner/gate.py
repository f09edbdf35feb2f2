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
GO_OFFSET = 0
DONE_OFFSET = 4096
STAMPS_OFFSET = 4352

# The start and the end of a turn, in nanoseconds.
STAMPS = struct.Struct("<QQ")
STAMP_BYTES = 8

# As in cuda.h.
CU_MEMHOSTREGISTER_DEVICEMAP = 2
CU_STREAM_WAIT_VALUE_EQ = 1
NO_FLAGS = 0


class Gate:
    """Holds the baseline whose turns are played.

    In both kinds of gate, a turn is `arm`, which returns at once, and then `collect`, which waits
    for the turn's end and gives its time in nanoseconds.
    """

    _baseline: Baseline | None = None

    def bind(self, baseline: Baseline) -> None:
        self._baseline = baseline

    def unbind(self) -> None:
        self._baseline = None

    def deliver(self) -> None:
        assert self._baseline is not None
        self._baseline.deliver()


class CpuGate(Gate):
    """Under emulation, `go` and `done` are one byte each on a socket, and nothing is timed."""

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
    """Replays the baseline as a CUDA graph, so that Python's own time is not measured.

    `go` and `done` are flags in pages that the judge shares, and the GPU itself waits for one and
    sets the other.
    """

    def __init__(self, descriptor: int, driver: Driver, clock: Json) -> None:
        """`descriptor` holds the GatePages, and `clock` is the Module of clock.cu."""
        self._driver = driver

        self._pages = mmap.mmap(descriptor, 0)
        on_host = ctypes.addressof(ctypes.c_char.from_buffer(self._pages))
        driver.call("cuMemHostRegister_v2", on_host, len(self._pages), CU_MEMHOSTREGISTER_DEVICEMAP)
        self._pages_on_gpu = driver.get("cuMemHostGetDevicePointer_v2", on_host, NO_FLAGS)

        cubin = base64.b64decode(clock["cubins"][0])
        module = driver.get("cuModuleLoadData", cubin)
        stamp_symbol, publish_symbol = (kernel["symbol"].encode() for kernel in clock["kernels"])
        self._stamp_kernel = driver.get("cuModuleGetFunction", module, stamp_symbol)
        self._publish_kernel = driver.get("cuModuleGetFunction", module, publish_symbol)
        self._stamps = torch.zeros(2, dtype=torch.int64, device="cuda")

        # The graph owns its instance.
        self._graph: torch.cuda.CUDAGraph | None = None
        self._graph_instance = 0

    def bind(self, baseline: Baseline) -> None:
        """Raises PackError if the baseline cannot be captured."""
        super().bind(baseline)

        # Compiles, loads kernels and makes the libraries' handles, none of which a graph can hold.
        self._queue_between_stamps(baseline)
        torch.cuda.synchronize()

        graph = self._capture(baseline)
        self._graph_instance = graph.raw_cuda_graph_exec()
        self._graph = graph
        self._driver.call("cuGraphUpload", self._graph_instance, self._driver.stream)

    def unbind(self) -> None:
        super().unbind()
        self._graph = None

    def arm(self, token: int) -> None:
        stream = self._driver.stream
        go = self._pages_on_gpu + GO_OFFSET
        done = self._pages_on_gpu + DONE_OFFSET

        self._driver.call("cuStreamWaitValue32_v2", stream, go, token, CU_STREAM_WAIT_VALUE_EQ)
        self._driver.call("cuGraphLaunch", self._graph_instance, stream)
        self._driver.call("cuStreamWriteValue32_v2", stream, done, token, NO_FLAGS)

    def collect(self) -> int:
        self._driver.call("cuStreamSynchronize", self._driver.stream)
        start, end = STAMPS.unpack_from(self._pages, STAMPS_OFFSET)
        return int(end - start)

    def _capture(self, baseline: Baseline) -> torch.cuda.CUDAGraph:
        graph = torch.cuda.CUDAGraph()
        try:
            with torch.cuda.graph(graph, stream=torch.cuda.current_stream()):
                self._queue_between_stamps(baseline)
        except torch.OutOfMemoryError:
            raise
        except RuntimeError as error:
            # Ending a broken capture raises too. The first error has the pack's line.
            cause = error.__context__ or error
            refusal = PackError(
                f"it cannot be captured in a CUDA graph, and is timed in no other way: {cause}"
            )
            raise refusal.with_traceback(cause.__traceback__) from None
        return graph

    def _queue_between_stamps(self, baseline: Baseline) -> None:
        start = self._stamps.data_ptr()
        end = start + STAMP_BYTES

        self._driver.launch_one_thread(self._stamp_kernel, start)
        baseline.compute()
        self._driver.launch_one_thread(self._stamp_kernel, end)

        published = self._pages_on_gpu + STAMPS_OFFSET
        self._driver.launch_one_thread(self._publish_kernel, start, published)
