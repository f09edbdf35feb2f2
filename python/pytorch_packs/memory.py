"""The judge's tensors as PyTorch tensors, with no copy."""

import ctypes
import mmap
from types import SimpleNamespace

import torch

from .channel import Json
from .driver import Driver
from .script import Declared

POSIX_FILE_DESCRIPTOR = 1
LOCATION_DEVICE = 1
READ, READ_WRITE = 1, 3


class Memory:
    def __init__(self, driver: Driver | None) -> None:
        self._driver = driver
        self._regions: list[tuple[int, int]] = []
        # The ranges that are kept, by the address that was asked for.
        self._ranges: dict[int, int] = {}

    def map(self, descriptor: int, place: Json, declared: Declared) -> torch.Tensor:
        """`place` is a Bind.Tensor."""
        size, offset = int(place["region_bytes"]), int(place.get("offset", 0))
        if self._driver:
            start = self._reserve(self._driver, place, size)
            self._import(self._driver, descriptor, start, size, declared.writable)
            address = start + offset
            interface = {"shape": (declared.bytes,), "typestr": "|u1", "data": (address, False), "version": 3}
            raw = torch.as_tensor(SimpleNamespace(__cuda_array_interface__=interface), device="cuda")
        else:
            pages = mmap.mmap(descriptor, size, access=mmap.ACCESS_WRITE if declared.writable else mmap.ACCESS_READ)
            raw = torch.frombuffer(pages, dtype=torch.uint8, offset=offset, count=declared.bytes)
        # Not as a view, whose base of another type torch.compile would look at.
        return torch.empty(0, dtype=declared.dtype, device=raw.device).set_(raw.untyped_storage(), 0, declared.shape)

    def release(self) -> None:
        """None of the tensors may be used again."""
        if not self._driver:
            return
        torch.cuda.synchronize()
        while self._regions:
            address, size = self._regions.pop()
            self._driver.call("cuMemUnmap", address, size)
            if address not in self._ranges.values():
                self._driver.call("cuMemAddressFree", address, size)
        torch.cuda.empty_cache()

    def _reserve(self, driver: Driver, place: Json, size: int) -> int:
        if "address" not in place:
            return driver.get("cuMemAddressReserve", size, 0, 0, 0)
        wanted = int(place["address"])
        if wanted not in self._ranges:
            self._ranges[wanted] = driver.get("cuMemAddressReserve", int(place["reserved_bytes"]), 0, wanted, 0)
        return self._ranges[wanted]

    def _import(self, driver: Driver, descriptor: int, address: int, size: int, writable: bool) -> None:
        handle = driver.get("cuMemImportFromShareableHandle", descriptor, POSIX_FILE_DESCRIPTOR)
        driver.call("cuMemMap", address, size, 0, handle, 0)
        driver.call("cuMemRelease", handle)  # The mapping keeps the memory.
        self._regions.append((address, size))
        access = (ctypes.c_int * 3)(LOCATION_DEVICE, 0, READ_WRITE if writable else READ)
        driver.call("cuMemSetAccess", address, size, access, 1)
