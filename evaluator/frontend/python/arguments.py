"""A kernel's arguments as the bytes and relocations of its PTX parameters."""

import base64
import ctypes
import operator
import struct
from collections.abc import Iterator, Sequence
from typing import Any

from .messages import Json
from .recording import Place, Recording, TensorMap

TENSOR_MAP_BYTES = 128
L2_PROMOTION_128_BYTES = 2
# Triton's compiler numbers these element types as the tensormap instructions do, and not as CUtensorMapDataType does.
HOST_TYPES = {8: 10, 9: 8, 10: 9}


def argument(value: bytes, **relocation: Place | TensorMap) -> Json:
    return {
        "value": base64.b64encode(value).decode(),
        "relocations": [relocation] if relocation else [],
    }


def pointer(place: Place | None) -> Json:
    return argument(bytes(8)) if place is None else argument(bytes(8), address=place)


def address_of(value: Any) -> int:
    return (
        0
        if value is None
        else operator.index(value.data_ptr() if hasattr(value, "data_ptr") else value)
    )


def real(kind: str, value: float) -> bytes:
    if kind in ("fp64", "fp16"):
        return struct.pack("<d" if kind == "fp64" else "<e", value)
    single = bytes(ctypes.c_float(value))
    # Triton's launcher truncates to bf16.
    return single[2:] if kind == "bf16" else single


class Encoder:
    """For one launch. `descriptors` is the compiler's account of each tensor descriptor, if it made them maps."""

    def __init__(self, recording: Recording, descriptors: Sequence[Json] | None) -> None:
        self._recording = recording
        self._descriptors = iter(descriptors or [])

    def encode(self, kind: str | tuple[Any, ...], value: Any) -> Iterator[Json]:
        if isinstance(kind, tuple):
            for item_kind, item in zip(kind, value, strict=True):
                yield from self.encode(item_kind, item)
        elif kind.startswith("tensordesc"):
            yield from self._descriptor(value)
        elif kind.startswith("*"):
            yield pointer(self._place(value))
        elif kind in ("fp64", "fp32", "fp16", "bf16"):
            yield argument(real(kind, value))
        elif kind != "constexpr":
            yield self._integer(max(int(kind[1:]), 8), operator.index(value))

    def _place(self, value: Any) -> Place | None:
        address = address_of(value)
        place = self._recording.place(address)
        if address != 0 and place is None:
            raise ValueError("a pointer argument lies in no tensor on the GPU")
        return place

    def _integer(self, bits: int, value: int) -> Json:
        if bits == 64 and (place := self._recording.place(value)):
            return pointer(place)
        if not -(1 << bits - 1) <= value < 1 << bits:
            raise OverflowError(f"{value} does not fit a parameter of {bits} bits")
        return argument((value % (1 << bits)).to_bytes(bits // 8, "little"))

    def _descriptor(self, descriptor: Any) -> Iterator[Json]:
        shape, strides = list(descriptor.shape), list(descriptor.strides)
        pads_with_nan = descriptor.padding == "nan"
        compiled = next(self._descriptors, None)
        if compiled is None:
            yield pointer(self._place(descriptor.base))
            yield from (self._integer(64, number) for number in shape + strides)
            yield self._integer(8, pads_with_nan)
        else:
            if compiled["fp4_padded"]:
                shape[-1] *= 2
            fields = {
                "base": self._place(descriptor.base),
                "type": HOST_TYPES.get(compiled["elem_type"], compiled["elem_type"]),
                "sizes": [str(size) for size in reversed(shape)],
                "strides": [
                    str(stride * compiled["elem_size"]) for stride in reversed(strides[:-1])
                ],
                "box": list(reversed(compiled["block_size"])),
                "element_strides": [1] * len(shape),
                "swizzle": compiled["swizzle"],
                "l2_promotion": L2_PROMOTION_128_BYTES,
                "fill": int(pads_with_nan),
            }
            yield argument(bytes(TENSOR_MAP_BYTES), tensor_map=TensorMap(fields))
        yield from (self._integer(32, size) for size in shape)
        yield from (self._integer(64, stride) for stride in strides)
