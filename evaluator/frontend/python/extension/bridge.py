"""Passes objects and calls between Python and an extension. bridge.h is the other side."""

import ctypes
import os
from collections.abc import Callable, Mapping
from ctypes import POINTER, c_bool, c_char_p, c_double, c_int64, c_void_p
from typing import Any

import torch

from ..errors import summary

Services = Mapping[str, Callable[..., Any]]

OBJECT, BOOL, INTEGER, REAL, TEXT, INTEGERS, TORCH_NAME = range(7)

# More references than an extension can give up.
NEVER_FREED = 1 << 62


class Handle(ctypes.Structure):
    _fields_ = (
        ("references", c_int64),
        ("integer", c_int64),
        ("real", c_double),
        ("is_real", c_bool),
        ("is_cuda", c_bool),
        ("text", c_char_p),
        ("length", c_int64),
        ("sizes", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
    )


class Value(ctypes.Structure):
    _fields_ = (
        ("kind", c_int64),
        ("integer", c_int64),
        ("real", c_double),
        ("pointer", c_void_p),
        ("handle", c_void_p),
    )


Callback = ctypes.CFUNCTYPE(c_void_p, c_char_p, POINTER(Value), c_int64, POINTER(c_bool))
Enter = ctypes.CFUNCTYPE(c_void_p, c_void_p, c_void_p, c_void_p, POINTER(c_bool))

# A library's globals still point into a closed bridge, and are destroyed when the process ends.
CLOSED_BRIDGES: list["Bridge"] = []


def dtype_name(dtype: torch.dtype) -> bytes:
    return str(dtype).removeprefix("torch.").encode()


class Held:
    """An object that C++ refers to, with the memory that C++ reads."""

    def __init__(self, target: Any) -> None:
        self.target = target
        self.handle = Handle()
        self.address = ctypes.addressof(self.handle)
        # C++ may still point to a shape that a tensor had before an operator changed it.
        self._arrays: dict[tuple[int, ...], ctypes.Array[c_int64]] = {}

    def describe(self) -> None:
        target, handle = self.target, self.handle

        if isinstance(target, torch.Tensor):
            shape = tuple(target.shape)
            handle.length = len(shape)
            handle.sizes = self._array(shape)
            handle.strides = self._array(target.stride())
            handle.text = dtype_name(target.dtype)
            handle.is_cuda = target.is_cuda
        elif isinstance(target, int):
            handle.integer = target
        elif isinstance(target, float):
            handle.real = target
            handle.is_real = True
        elif isinstance(target, list | tuple):
            handle.length = len(target)
        elif isinstance(target, torch.device):
            handle.is_cuda = target.type != "cpu"
            handle.integer = -1 if target.index is None else target.index
        elif isinstance(target, torch.dtype):
            handle.text = dtype_name(target)
        elif isinstance(target, str) and handle.text is None:
            handle.text = target.encode(errors="replace")
        elif isinstance(target, BaseException) and handle.text is None:
            handle.text = summary(target).encode(errors="replace")

    def _array(self, numbers: tuple[int, ...]) -> "ctypes.Array[c_int64]":
        if numbers not in self._arrays:
            self._arrays[numbers] = (c_int64 * len(numbers))(*numbers)
        return self._arrays[numbers]


class Bridge:
    """Serves the calls of extensions, and keeps each object for as long as C++ refers to it."""

    def __init__(self) -> None:
        self._services: dict[str, Callable[..., Any]] = {
            "free": self._free,
            "function": lambda *parts: NativeFunction(self, *parts),
        }
        self._by_address: dict[int, Held] = {}
        self._by_identity: dict[int, Held] = {}
        self._callback = Callback(self._serve)

    def offer(self, services: Services) -> None:
        """Lets C++ call these by their names."""
        self._services.update(services)

    def announce(self) -> None:
        """Makes this the bridge of the libraries that are loaded from now on."""
        os.putenv("KERNSEAL_CALLBACK", str(ctypes.cast(self._callback, c_void_p).value))

    def close(self) -> None:
        """Lets go of every object. No function of an extension may be called after this."""
        for held in self._by_address.values():
            held.handle.references = NEVER_FREED
            held.target = None
        self._by_identity.clear()
        self._services.clear()
        CLOSED_BRIDGES.append(self)

    def give(self, target: Any) -> int | None:
        """The address of a handle, with one more reference, which C++ must give up."""
        if target is None:
            return None
        held = self._by_identity.get(id(target)) or Held(target)
        held.describe()

        held.handle.references += 1
        self._by_identity[id(target)] = self._by_address[held.address] = held
        return held.address

    def take(self, address: int | None) -> Any:
        """The object behind a reference that C++ has handed over."""
        if address is None:
            return None
        held = self._by_address[address]

        held.handle.references -= 1
        if held.handle.references == 0:
            self._free(address)
        return held.target

    def _free(self, address: int) -> None:
        held = self._by_address.pop(address)
        del self._by_identity[id(held.target)]

    def _serve(self, service: bytes, values: Any, count: int, raised: Any) -> int | None:
        try:
            arguments = [self._read(values[index]) for index in range(count)]
            return self.give(self._services[service.decode()](*arguments))
        except BaseException as error:
            raised[0] = True
            return self.give(error)

    def _read(self, value: Value) -> Any:
        kind = value.kind
        if kind == OBJECT:
            return self._by_address[value.handle].target if value.handle else None
        if kind == BOOL:
            return bool(value.integer)
        if kind == INTEGER:
            return value.integer
        if kind == REAL:
            return value.real
        if kind == INTEGERS:
            return ctypes.cast(value.pointer, POINTER(c_int64))[: value.integer]

        text = ctypes.string_at(value.pointer, value.integer).decode(errors="replace")
        return getattr(torch, text) if kind == TORCH_NAME else text


class NativeFunction:
    """A function of C++ that binding.h has bound. It raises what the function threw."""

    def __init__(self, bridge: Bridge, enter: int, invoker: int, closure: int, arity: int) -> None:
        self._bridge = bridge
        self._enter = Enter(enter)
        self._invoker = invoker
        self._closure = closure
        self.arity = arity

    def __call__(self, *arguments: Any) -> Any:
        """There must be `arity` arguments."""
        raised = c_bool(False)
        given = self._bridge.give(arguments)
        address = self._enter(self._invoker, self._closure, given, ctypes.byref(raised))

        result = self._bridge.take(address)
        if raised.value:
            raise result
        return result
