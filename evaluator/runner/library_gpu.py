"""Queues library steps on the stream that a runner's executor is capturing.

No step ever runs outside a turn. PyTorch chooses its algorithms and loads its kernels during
rehearsals, which are captured and thrown away.
"""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from ..cuda.driver import Driver, Word
from .library_call import Call, lies_alike
from .library_memory import ALIGNMENT, Performance, Plan, Rehearsal, aligned

Allocate = ctypes.CFUNCTYPE(ctypes.c_uint64, ctypes.c_size_t, ctypes.c_int, ctypes.c_void_p)
Free = ctypes.CFUNCTYPE(None, ctypes.c_uint64, ctypes.c_size_t, ctypes.c_int, ctypes.c_void_p)

# As in cuda.h. It lets a library allocate and load while the stream is captured.
CU_STREAM_CAPTURE_MODE_RELAXED = 2


class WorkspaceTooLarge(Exception):
    """A step wants more memory than a submission may have."""


class GpuCalls:
    """Owns PyTorch's allocator, so a process can have only one. The context must be current."""

    def __init__(self, library: str, stream: int) -> None:
        # Whether an allocation has failed since the GPU had no room.
        self.is_full = False
        self._plans: dict[str, Plan] = {}
        self._workspace = range(0)

        # What rehearsals have taken of the GPU, and may.
        self._blocks: list[int] = []
        self._room = 0
        self._allocator: Rehearsal | Performance = Rehearsal(self._take_block)

        self._hooks = (Allocate(self._allocate), Free(self._free))
        addresses = [ctypes.cast(hook, ctypes.c_void_p).value for hook in self._hooks]
        torch._C._cuda_changeCurrentAllocator(torch._C._cuda_customAllocator(*addresses))

        self._driver = Driver(library, stream)
        self._make_handles()

    def rehearse(self, calls: list[Call], limit: int) -> int:
        """Gives the size of the workspace that they need, of which there may be `limit` bytes."""
        earlier, self._plans = self._plans, {}
        with self._rehearsing(limit) as rehearsal:
            for call in calls:
                plan = self._plans.get(call.key) or earlier.get(call.key)
                self._plans[call.key] = plan or self._make_plan(call, rehearsal)

        most = max((plan.workspace_bytes for plan in self._plans.values()), default=0)
        return most + ALIGNMENT if most > 0 else 0

    def use_workspace(self, address: int, size: int) -> None:
        self._workspace = range(aligned(address), address + size)

    def enqueue(self, call: Call) -> None:
        places = [0 if place is None else place.data_ptr() for place in call.places]
        performance = Performance(self._plans[call.key], places, self._workspace)
        self._allocator = performance

        call.place_results(call.run())
        torch._C._cuda_clearCublasWorkspaces()

        # The capture is then thrown away, so nothing is ever written there.
        if performance.has_overflowed:
            raise RuntimeError(f"{call.name} wants more memory than it did in its rehearsal")

    def _allocate(self, size: int, device: int, stream: int) -> int:
        return self._allocator.allocate(size) if size > 0 else 0

    def _free(self, address: int, size: int, device: int, stream: int) -> None:
        self._allocator.free(address)

    def _take_block(self, size: int) -> int:
        """PyTorch cannot be told of a failure. It gets 0, and `_rehearsing` raises afterwards."""
        self._room -= size
        if self._room < 0:
            return 0

        try:
            self._blocks.append(self._driver.get("cuMemAlloc_v2", size))
        except RuntimeError:
            self.is_full = True
            return 0
        return self._blocks[-1]

    @contextmanager
    def _rehearsing(self, limit: int) -> Iterator[Rehearsal]:
        self._room = limit
        self._allocator = rehearsal = Rehearsal(self._take_block)
        try:
            yield rehearsal
        finally:
            if self._room < 0:
                raise WorkspaceTooLarge(f"the library steps need more than {limit} bytes")
            if self.is_full:
                raise MemoryError("the GPU has no memory left for the library steps")

        self._give_back_blocks()

    def _give_back_blocks(self) -> None:
        while self._blocks:
            self._driver.call("cuMemFree_v2", self._blocks.pop())

    @contextmanager
    def _captured_in_vain(self) -> Iterator[None]:
        stream = self._driver.stream
        self._driver.call("cuStreamBeginCapture_v2", stream, CU_STREAM_CAPTURE_MODE_RELAXED)

        # After an error the runner is of no more use, and the capture need not end.
        yield

        graph = Word()
        self._driver.call("cuStreamEndCapture", stream, ctypes.byref(graph))
        self._driver.call("cuGraphDestroy", graph)

    def _make_plan(self, call: Call, rehearsal: Rehearsal) -> Plan:
        with self._captured_in_vain():
            # A first call may allocate what later ones do not, as when it tries algorithms.
            self._play(call, rehearsal)
            plan = self._play(call, rehearsal)

        plan.workspace_bytes = rehearsal.workspace_bytes(plan)
        return plan

    def _play(self, call: Call, rehearsal: Rehearsal) -> Plan:
        rehearsal.start_step()
        results = call.run()

        plan = Plan()
        for index, (result, place) in enumerate(zip(results, call.places, strict=True)):
            found = rehearsal.allocation_at(result.data_ptr())
            if place is None or found is None or not lies_alike(result, place):
                continue

            number, size = found
            if size <= place.untyped_storage().nbytes():
                plan.results[number] = (size, index)

        # This loads the kernels of any copies.
        call.place_results(results)
        torch._C._cuda_clearCublasWorkspaces()
        return plan

    def _make_handles(self) -> None:
        """The first uses of cuBLAS and cuDNN take longest, and a spare runner has the time."""
        with self._rehearsing(limit=1 << 30):
            square = torch.zeros(64, 64, device="cuda")
            torch.nn.functional.linear(square @ square, square, square[0])
            torch.nn.functional.conv2d(square.view(1, 4, 32, 32), square.view(64, 4, 4, 4))

            torch.cuda.synchronize()
            torch._C._cuda_clearCublasWorkspaces()
