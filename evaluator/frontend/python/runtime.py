"""The stand-in CUDA runtime, whose steps join a scope's recording.

It is the launchers' runtime, as a shared library: see launcher/recorder/extension_recording.cc. It
also makes up all addresses, so that Triton's kernels and an extension's agree on them.
"""

import ctypes
import dataclasses
import functools
import json
from collections.abc import Callable
from typing import Any, NoReturn

from ...launch.plugins import load_plugin
from .compiler import Compiler
from .messages import Json, Target
from .recording import Recording
from .report import Fault, Report
from .steps import Allocation, Place, Table, TensorMap

NATIVE = load_plugin("runtime")
NATIVE.kernseal_address_of.restype = ctypes.c_uint64
NATIVE.kernseal_address_of.argtypes = [ctypes.c_uint32, ctypes.c_uint64, ctypes.c_char_p]

Hear = ctypes.CFUNCTYPE(None, ctypes.c_char_p)
Allocate = ctypes.CFUNCTYPE(ctypes.c_uint64, ctypes.c_uint64)
Release = ctypes.CFUNCTYPE(None, ctypes.c_uint64)

# The fields of launch.proto that hold a Place.
PLACE_FIELDS = {"to", "from", "address", "base"}


class Callbacks(ctypes.Structure):
    _fields_ = (("hear", Hear), ("allocate", Allocate), ("release", Release))


def make_address(number: int, allocation: Allocation) -> int:
    """For Recording. A Runtime must have been made for the scope."""
    name = allocation.name or "a tensor"
    return int(NATIVE.kernseal_address_of(number, allocation.bytes, name.encode()))


class Runtime:
    """Gets the CUDA calls of all extensions from now on. It must live for as long as they run."""

    def __init__(
        self,
        target: Target,
        recording: Recording,
        compiler: Compiler,
        variables: list[Json],
        report: Report,
        end: Callable[[Fault], NoReturn],
    ) -> None:
        """It adds to the reply's `variables`. `end` sends a fault, which cannot pass through C."""
        self._recording = recording
        self._compiler = compiler
        self._all_variables = variables
        self._report = report
        self._end = end

        # By the runtime's own numbers.
        self._kernels: list[int] = []
        self._variables: list[Allocation] = []
        self._maps: list[TensorMap] = []

        self._callbacks = Callbacks(
            Hear(self._ending_at_fault(self._hear)),
            Allocate(self._ending_at_fault(self._allocate)),
            Release(self._release),
        )
        described = json.dumps(dataclasses.asdict(target)).encode()
        NATIVE.kernseal_start_recording(described, ctypes.byref(self._callbacks))

    def expect(self, reply: Json) -> None:
        """Comes before an extension is loaded, with its ExtensionReply."""
        NATIVE.kernseal_expect_extension(json.dumps(reply).encode())

    def _ending_at_fault(self, function: Callable[[Any], Any]) -> Callable[[Any], Any]:
        @functools.wraps(function)
        def guarded(argument: Any) -> Any:
            try:
                return function(argument)
            except Fault as fault:
                self._end(fault)
            except Exception as error:
                self._end(Fault("RUNTIME_ERROR", f"a CUDA call could not be recorded: {error!r}"))

        return guarded

    def _allocate(self, size: int) -> int:
        return self._recording.address(Allocation(size, name="memory from cudaMalloc"))

    def _release(self, address: int) -> None:
        if place := self._recording.place(address):
            self._recording.free(place.allocation)

    def _hear(self, text: bytes) -> None:
        news = json.loads(text)
        if fault := news.get("fault"):
            self._report.refuse(fault["outcome"], fault["message"])

        (added,) = news["lists"]
        self._kernels += map(self._compiler.add_extension_kernel, news.get("kernels", []))
        self._variables += map(self._add_variable, news.get("variables", []))
        self._maps += [TensorMap(self._read(each)) for each in added.get("tensor_maps", [])]
        self._add_step(added["steps"][0], added.get("tables", []))

    def _add_variable(self, variable: Json) -> Allocation:
        if variable not in self._all_variables:
            self._all_variables.append(variable)

        index = self._all_variables.index(variable)
        return Allocation(int(variable["bytes"]), name=variable["expression"], variable=index)

    def _add_step(self, step: Json, tables: list[Json]) -> None:
        if launch := step.get("launch"):
            kernel = self._kernels[launch.get("kernel", 0)]
            self._recording.launch({**self._read(launch), "kernel": kernel})
        elif fill := step.get("fill"):
            self._recording.fill(self._place(fill["to"]), int(fill["bytes"]), fill.get("value", 0))
        else:
            copy = step["copy"]
            source = Table(self._read(tables[0])) if tables else self._place(copy["from"])
            self._recording.copy(self._place(copy["to"]), source, int(copy["bytes"]))

    def _read(self, value: Any, field: str = "") -> Any:
        """Puts the recording's own Place and TensorMap where the runtime has numbers."""
        if field in PLACE_FIELDS:
            return self._place(value)
        if field == "tensor_map":
            return self._maps[value]

        if isinstance(value, dict):
            return {key: self._read(item, key) for key, item in value.items()}
        if isinstance(value, list):
            return [self._read(item) for item in value]
        return value

    def _place(self, place: Json) -> Place:
        is_variable = place.get("space") == "SPACE_SYMBOL"
        allocations = self._variables if is_variable else self._recording.addressed
        return Place(allocations[place.get("index", 0)], int(place.get("offset", 0)))
