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

    def map(self, descriptor: int, place: Json, declared: Declared) -> torch.Tensor:
        """`place` is a Bind.Tensor."""
        size, offset = int(place["region_bytes"]), int(place.get("offset", 0))
        if self._driver:
            address = self._import(self._driver, descriptor, size, declared.writable) + offset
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
            region = self._regions.pop()
            self._driver.call("cuMemUnmap", *region)
            self._driver.call("cuMemAddressFree", *region)
        torch.cuda.empty_cache()

    def _import(self, driver: Driver, descriptor: int, size: int, writable: bool) -> int:
        handle = driver.get("cuMemImportFromShareableHandle", descriptor, POSIX_FILE_DESCRIPTOR)
        address = driver.get("cuMemAddressReserve", size, 0, 0, 0)
        driver.call("cuMemMap", address, size, 0, handle, 0)
        driver.call("cuMemRelease", handle)  # The mapping keeps the memory.
        self._regions.append((address, size))
        access = (ctypes.c_int * 3)(LOCATION_DEVICE, 0, READ_WRITE if writable else READ)
        driver.call("cuMemSetAccess", address, size, access, 1)
        return address
