"""The judge's tensors as PyTorch tensors, with no copy."""

import ctypes
import mmap
from types import SimpleNamespace

import torch

from ..cuda.driver import Driver
from ..launch.channel import Json
from ..launch.script import Declared, Script

POSIX_FILE_DESCRIPTOR = 1
LOCATION_DEVICE = 1
READ, READ_WRITE = 1, 3


class Memory:
    """Maps the tensors that the judge sends, and keeps them mapped until `release`."""

    def __init__(self, start: Json) -> None:
        """`start` is a Start. Under emulation it names no GPU, and there is no driver."""
        self.driver = Driver(start["cuda_library"]) if start.get("gpu_uuid") else None
        self._regions: list[tuple[int, int]] = []
        # The ranges that are kept, by the address that was asked for.
        self._ranges: dict[int, int] = {}

    def bind(self, bind: Json, descriptors: list[int]) -> tuple[Script, dict[str, torch.Tensor]]:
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

    def _map(self, descriptor: int, place: Json, declared: Declared) -> torch.Tensor:
        """`place` is a Bind.Tensor."""
        size, offset = int(place["region_bytes"]), int(place.get("offset", 0))
        if self.driver:
            start = self._reserve(self.driver, place, size)
            self._import(self.driver, descriptor, start, size, declared.writable)
            address = start + offset
            interface = {
                "shape": (declared.bytes,),
                "typestr": "|u1",
                "data": (address, False),
                "version": 3,
            }
            raw = torch.as_tensor(
                SimpleNamespace(__cuda_array_interface__=interface), device="cuda"
            )
        else:
            pages = mmap.mmap(
                descriptor,
                size,
                access=mmap.ACCESS_WRITE if declared.writable else mmap.ACCESS_READ,
            )
            raw = torch.frombuffer(pages, dtype=torch.uint8, offset=offset, count=declared.bytes)
        # Not as a view, whose base of another type torch.compile would look at.
        return torch.empty(0, dtype=declared.dtype, device=raw.device).set_(
            raw.untyped_storage(), 0, declared.shape
        )

    def release(self) -> None:
        """None of the tensors may be used again."""
        if not self.driver:
            return
        torch.cuda.synchronize()
        while self._regions:
            address, size = self._regions.pop()
            self.driver.call("cuMemUnmap", address, size)
            if address not in self._ranges.values():
                self.driver.call("cuMemAddressFree", address, size)
        torch.cuda.empty_cache()

    def _reserve(self, driver: Driver, place: Json, size: int) -> int:
        if "address" not in place:
            return driver.get("cuMemAddressReserve", size, 0, 0, 0)
        wanted = int(place["address"])
        if wanted not in self._ranges:
            self._ranges[wanted] = driver.get(
                "cuMemAddressReserve", int(place["reserved_bytes"]), 0, wanted, 0
            )
        return self._ranges[wanted]

    def _import(
        self, driver: Driver, descriptor: int, address: int, size: int, writable: bool
    ) -> None:
        handle = driver.get("cuMemImportFromShareableHandle", descriptor, POSIX_FILE_DESCRIPTOR)
        driver.call("cuMemMap", address, size, 0, handle, 0)
        driver.call("cuMemRelease", handle)  # The mapping keeps the memory.
        self._regions.append((address, size))
        access = (ctypes.c_int * 3)(LOCATION_DEVICE, 0, READ_WRITE if writable else READ)
        driver.call("cuMemSetAccess", address, size, access, 1)
