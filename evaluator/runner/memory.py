"""The judge's tensors as PyTorch tensors, with no copy."""

import ctypes
import mmap
from types import SimpleNamespace

import torch

from ..cuda.driver import Driver
from ..launch.channel import Json
from ..launch.script import DeclaredTensor, Script, Tensors

# As in cuda.h.
CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR = 1
CU_MEM_LOCATION_TYPE_DEVICE = 1
CU_MEM_ACCESS_FLAGS_PROT_READ = 1
CU_MEM_ACCESS_FLAGS_PROT_READWRITE = 3
NO_FLAGS = 0
DEFAULT_ALIGNMENT = 0
ANY_ADDRESS = 0

# The process sees only the judge's GPU.
DEVICE = 0


class Memory:
    """Maps the tensors that the judge sends, and keeps them mapped until `release`.

    Each tensor lies in a region, which comes as a descriptor. The descriptor may be closed once
    `bind` has returned.
    """

    def __init__(self, start: Json) -> None:
        """`start` is a Start. Under emulation it names no GPU, and there is no driver."""
        self.driver = Driver(start["cuda_library"]) if start.get("gpu_uuid") else None

        # The address and size of each region that is mapped on the GPU.
        self._regions: list[tuple[int, int]] = []
        # The starts of the ranges that outlast `release`, by the address that was asked for.
        self._kept_ranges: dict[int, int] = {}

    def bind(self, bind: Json, descriptors: list[int]) -> tuple[Script, Tensors]:
        """The script of a Bind, and its tensors by name."""
        device = torch.device("cuda" if self.driver else "cpu")
        script = Script(bind["list"]["steps"][0]["script"], device)

        tensors = {}
        parts = zip(script.tensors, bind["tensors"], descriptors, strict=True)
        for declared, place, descriptor in parts:
            tensors[declared.name] = self._map(descriptor, place, declared)
        return script, tensors

    def synchronize(self) -> None:
        """Waits until all that PyTorch has queued is in memory."""
        if self.driver:
            torch.cuda.synchronize()

    def release(self) -> None:
        """None of the tensors may be used again."""
        if not self.driver:
            return
        torch.cuda.synchronize()

        while self._regions:
            address, size = self._regions.pop()
            self.driver.call("cuMemUnmap", address, size)
            if address not in self._kept_ranges.values():
                self.driver.call("cuMemAddressFree", address, size)

        torch.cuda.empty_cache()

    def _map(self, descriptor: int, place: Json, declared: DeclaredTensor) -> torch.Tensor:
        """`place` is a Bind.Tensor."""
        region_bytes = int(place["region_bytes"])
        offset = int(place.get("offset", 0))

        if self.driver:
            start = self._reserve(self.driver, place, region_bytes)
            self._map_region(self.driver, descriptor, start, region_bytes, declared.writable)
            raw = bytes_on_gpu(start + offset, declared.bytes)
        else:
            access = mmap.ACCESS_WRITE if declared.writable else mmap.ACCESS_READ
            pages = mmap.mmap(descriptor, region_bytes, access=access)
            raw = torch.frombuffer(pages, dtype=torch.uint8, offset=offset, count=declared.bytes)

        # Not as a view, whose base of another type torch.compile would look at.
        tensor = torch.empty(0, dtype=declared.dtype, device=raw.device)
        return tensor.set_(raw.untyped_storage(), 0, declared.shape)

    def _reserve(self, driver: Driver, place: Json, region_bytes: int) -> int:
        """The start of a range for the region. One whose address the judge chose is kept."""
        if "address" not in place:
            return reserve_range(driver, region_bytes, ANY_ADDRESS)

        wanted = int(place["address"])
        if wanted not in self._kept_ranges:
            reserved_bytes = int(place["reserved_bytes"])
            self._kept_ranges[wanted] = reserve_range(driver, reserved_bytes, wanted)
        return self._kept_ranges[wanted]

    def _map_region(
        self, driver: Driver, descriptor: int, address: int, size: int, writable: bool
    ) -> None:
        handle = driver.get(
            "cuMemImportFromShareableHandle", descriptor, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR
        )
        offset = 0
        driver.call("cuMemMap", address, size, offset, handle, NO_FLAGS)
        driver.call("cuMemRelease", handle)  # The mapping keeps the memory.
        self._regions.append((address, size))

        # An array of one CUmemAccessDesc.
        flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE if writable else CU_MEM_ACCESS_FLAGS_PROT_READ
        access = (ctypes.c_int * 3)(CU_MEM_LOCATION_TYPE_DEVICE, DEVICE, flags)
        driver.call("cuMemSetAccess", address, size, access, 1)


def reserve_range(driver: Driver, size: int, wanted: int) -> int:
    return driver.get("cuMemAddressReserve", size, DEFAULT_ALIGNMENT, wanted, NO_FLAGS)


def bytes_on_gpu(address: int, count: int) -> torch.Tensor:
    """A tensor over memory that it does not own."""
    is_read_only = False  # PyTorch takes nothing else.
    interface = {
        "shape": (count,),
        "typestr": "|u1",
        "data": (address, is_read_only),
        "version": 3,
    }

    holder = SimpleNamespace(__cuda_array_interface__=interface)
    return torch.as_tensor(holder, device="cuda")
